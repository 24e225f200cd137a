//! What the pages share: a head with the style sheet, and axes. A page has no script, and fetches nothing.

pub mod axis;

pub const MOST_NOTES: usize = 50;

pub fn sentence(note: &str) -> String {
    let (first, rest) =
        note.split_at(note.ceil_char_boundary(usize::from(!note.starts_with("lsmos"))));
    format!("{}{rest}.", first.to_uppercase())
}
