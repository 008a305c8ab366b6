//! Every link between the repository's pages leads somewhere.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Tag, TagEnd};

#[test]
fn every_link_and_anchor_exists() {
    let pages = pages_under(&crate::repository());
    assert!(pages.iter().any(|page| page.ends_with("docs/hosting.md")));
    let mut broken = Vec::new();
    for page in pages {
        for link in links(&fs::read_to_string(&page).unwrap()) {
            if !link.contains(':') && !leads_somewhere(&page, &link) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "these links are broken:\n{}", broken.join("\n"));
}

fn pages_under(folder: &Path) -> Vec<PathBuf> {
    let mut pages = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let entry = entry.unwrap();
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with('.') || ["target", "node_modules", "xtask"].contains(&name.as_str()) {
            // xtask holds templates, whose links are checked in the pages made from them.
            continue;
        }
        if entry.file_type().unwrap().is_dir() {
            pages.extend(pages_under(&entry.path()));
        } else if name.ends_with(".md") {
            pages.push(entry.path());
        }
    }
    pages
}

fn links(markdown: &str) -> Vec<String> {
    let mut links = Vec::new();
    for event in crate::parse(markdown) {
        if let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event {
            links.push(dest_url.into_string());
        }
    }
    links
}

fn leads_somewhere(page: &Path, link: &str) -> bool {
    let Some((file, anchor)) = link.split_once('#') else {
        return page.with_file_name(link).exists();
    };
    let target = if file.is_empty() { page.to_owned() } else { page.with_file_name(file) };
    let Ok(markdown) = fs::read_to_string(target) else {
        return false;
    };
    anchors(&markdown).iter().any(|known| known == anchor)
}

/// The anchor that GitHub gives each heading.
fn anchors(markdown: &str) -> Vec<String> {
    let mut anchors = Vec::new();
    let mut text = String::new();
    for event in crate::parse(markdown) {
        match event {
            Event::Start(Tag::Heading { .. }) => text.clear(),
            Event::Text(piece) | Event::Code(piece) => text.push_str(&piece),
            Event::End(TagEnd::Heading(_)) => {
                let mut anchor = text.to_lowercase().replace(' ', "-");
                anchor.retain(|letter| letter.is_alphanumeric() || "-_".contains(letter));
                anchors.push(anchor);
            }
            _ => {}
        }
    }
    anchors
}
