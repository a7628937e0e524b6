//! Users' text inside XML.

/// XML has no way to write most control characters.
pub fn text(raw: &str) -> String {
    let is_forbidden = |it: char| it < ' ' && !"\t\n\r".contains(it) || ['\u{fffe}', '\u{ffff}'].contains(&it);
    let escaped = raw.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('\r', "&#13;");
    escaped.replace(is_forbidden, "\u{fffd}")
}

pub fn attribute(raw: &str) -> String {
    text(raw).replace('"', "&quot;").replace('\n', "&#10;").replace('\t', "&#9;")
}
