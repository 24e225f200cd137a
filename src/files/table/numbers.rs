//! Numbers with a decimal point or comma, and with their thousands marked or not.

use anyhow::{Result, anyhow, ensure};

use crate::model::time::{self, Millis};

pub fn number(text: &str) -> Result<f64> {
    let plain = match text.parse::<f64>() {
        Ok(number) => Some(number),
        Err(_) => unmarked(&text.replace('−', "-"))?.and_then(|text| text.parse().ok()),
    };
    plain
        .filter(|number| number.is_finite())
        .ok_or_else(|| anyhow!("expected a number, not {text:?}"))
}

/// A number that is not negative.
pub fn amount(text: &str) -> Result<f64> {
    let number = number(text)?;
    ensure!(number >= 0.0, "expected 0 or more, not {text}");
    Ok(number)
}

pub fn whole(text: &str) -> Result<i32> {
    let number = number(text)?;
    ensure!(number.fract() == 0.0, "expected a whole number, not {text}");
    ensure!(
        number == f64::from(number as i32),
        "expected a number from {} to {}, not {text}",
        i32::MIN,
        i32::MAX
    );
    Ok(number as i32)
}

pub fn seconds(text: &str) -> Result<Millis> {
    time::from_seconds(number(text)?)
}

/// Refuses a number whose one `mark` could set off either thousands or decimals.
pub fn ensure_clear(text: &str, mark: char) -> Result<()> {
    let could_be_either = text.matches(mark).count() == 1
        && text.chars().all(|c| c.is_ascii_digit() || c == mark || c == '-')
        && is_grouped(text, &[mark]);
    ensure!(
        !could_be_either,
        "{text:?} could be {} or {}; write one of those",
        text.replace(mark, ""),
        text.replace(mark, ".") + "0"
    );
    Ok(())
}

fn is_grouped(whole: &str, marks: &[char]) -> bool {
    let mut groups = whole.trim_start_matches('-').split(marks);
    let first = groups.next().unwrap_or_default();
    (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && groups.all(|group| group.len() == 3)
}

/// With a decimal point, and nothing between the thousands.
fn unmarked(text: &str) -> Result<Option<String>> {
    ensure_clear(text, ',')?;
    Ok([(',', '.'), ('.', ',')].into_iter().find_map(|(point, other)| {
        let marks = [other, ' ', '\'', '\u{a0}', '\u{202f}', '’'];
        let (whole, fraction) = text.split_once(point).unwrap_or((text, "0"));
        let is_sound = !text.is_empty()
            && !fraction.contains([',', '.'])
            && (!whole.contains(marks) || is_grouped(whole, &marks));
        is_sound.then(|| format!("{}.{fraction}", whole.replace(marks, "")))
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_locale_gives_the_same_number() {
        for text in
            ["1234567.5", "1234567,5", "1,234,567.5", "1.234.567,5", "1 234 567,5", "1'234'567.5"]
        {
            assert_eq!(number(text).unwrap(), 1_234_567.5, "{text}");
        }
        assert_eq!(number("1,234,567").unwrap(), 1_234_567.0);
        assert_eq!(number("0,125").unwrap(), 0.125);
        assert_eq!(number("1,5E-05").unwrap(), 1.5e-5);
    }

    #[test]
    fn a_whole_number_is_refused_for_its_own_fault() {
        assert_eq!(whole("2,000,000,000").unwrap(), 2_000_000_000);
        assert!(whole("1.5").unwrap_err().to_string().contains("a whole number"));
        assert!(whole("4,000,000,000").unwrap_err().to_string().contains("to 2147483647"));
    }

    #[test]
    fn an_unclear_number_is_refused() {
        assert!(number("3,600").unwrap_err().to_string().contains("could be 3600 or 3.600"));
        for text in ["", "NaN", "inf", "1,2,3", "1 2", "12abc"] {
            assert!(number(text).is_err(), "{text}");
        }
    }
}
