//! The rows as a bar chart on a logarithmic scale.

use crate::timing::Row;

const LEFT: f64 = 470.0;
const PER_TENFOLD: f64 = 95.0;
const ROW: usize = 20;

pub(crate) fn draw(rows: &[Row]) -> String {
    let x = |ratio: f64| LEFT + PER_TENFOLD * (ratio.log10() + 1.0).max(0.0);
    let rows: Vec<_> = rows.iter().filter_map(|row| Some((row, row.target?))).collect();
    let height = (rows.len() + 3) * ROW;
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 900 {height}" font-family="sans-serif" font-size="12">
<rect width="900" height="{height}" fill="#fff"/>
<text x="10" y="18">Ours against each peer. Longer is better. The black mark is the target, and an orange bar misses it.</text>
"##
    );
    for ratio in [0.1, 1.0, 10.0, 100.0] {
        let (x, foot) = (x(ratio), height - 6);
        svg += &format!(
            r##"<path d="M{x} 28V{}" stroke="#ccc"/><text x="{x}" y="{foot}" text-anchor="middle">{ratio}x</text>"##,
            foot - 14
        );
    }
    for (index, (Row { name, peer, ratio, .. }, target)) in rows.into_iter().enumerate() {
        let (top, colour) =
            (32 + index * ROW, if *ratio >= target { "#2a7f62" } else { "#d9822b" });
        let (line, end, mark) = (top + 11, x(*ratio), x(target));
        svg += &format!(
            r##"
<text x="{:.0}" y="{line}" text-anchor="end">{name}: {peer}</text><path d="M{LEFT} {top}H{end:.0}v14H{LEFT}z" fill="{colour}"/><path d="M{mark:.0} {}v18" stroke="#000" stroke-width="2"/><text x="{:.0}" y="{line}">{ratio:.2}x</text>"##,
            LEFT - 8.0,
            top - 2,
            end.max(mark) + 6.0
        );
    }
    svg + "\n</svg>\n"
}
