//! JUnit XML, for CI systems.

use quick_xml::escape::escape;

use crate::{Check, Report, Status};

impl Report {
    /// The report as one JUnit test suite. A case's class is its target, or else `suite`.
    pub fn to_junit(&self, suite: &str) -> String {
        let cases: String = self.checks.iter().map(|check| case(check, suite)).collect();
        format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n\
            <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"0\" skipped=\"{}\">\n\
            {cases}</testsuite>\n</testsuites>\n",
            text(suite),
            self.checks.len(),
            self.count(Status::Fail),
            self.count(Status::Skip),
        )
    }
}

fn case(check: &Check, suite: &str) -> String {
    let detail = text(&check.detail);
    let outcome = match check.status {
        Status::Pass => format!("<system-out>{detail}</system-out>"),
        Status::Skip => format!("<skipped message=\"{detail}\"/>"),
        Status::Fail => {
            let evidence: String = check.evidence.lines().map(|line| text(&line) + "\n").collect();
            format!("<failure message=\"{detail}\">{evidence}</failure>")
        }
    };
    let (class, name) = (text(check.target.as_deref().unwrap_or(suite)), text(&check.id));
    format!("  <testcase classname=\"{class}\" name=\"{name}\">{outcome}</testcase>\n")
}

/// XML 1.0 cannot hold most control characters, even escaped.
fn text(text: &str) -> String {
    let forbidden = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    escape(text.replace(forbidden, "\u{fffd}")).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_partys_text_stays_text() {
        let mut failed = Check::judge("a", Err("got \"<b>\0".into()));
        failed.evidence.response = Some("</failure>&".into());
        let xml = Report::from_iter([failed, Check::skip("b", "why")]).to_junit("s");
        for part in [
            r#"<testsuite name="s" tests="2" failures="1" errors="0" skipped="1">"#,
            "<failure message=\"got &quot;&lt;b&gt;\u{fffd}\">response: &lt;/failure&gt;&amp;\n</",
            r#"<testcase classname="s" name="b"><skipped message="why"/></testcase>"#,
        ] {
            assert!(xml.contains(part), "{xml}");
        }
    }
}
