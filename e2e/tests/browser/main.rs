//! The pages of `--report`, as a browser lays them out.

mod chromium;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use chromium::Chromium;
use lsmos_e2e::{in_repository, lsmos_command, output_of};
use serde_json::{Value, json};

/// Writes a page, and returns it with the same answer in JSON.
fn report(folder: &Path, name: &str, arguments: &[&str]) -> Result<(PathBuf, Value)> {
    let (page, mut command) = (folder.join(format!("{name}.html")), lsmos_command()?);
    command
        .current_dir(folder)
        .args(["simulate", "-o=json", "--report"])
        .arg(&page)
        .args(arguments);
    Ok((page, serde_json::from_str(&output_of(&mut command)?)?))
}

/// The left, top, right and bottom of each element.
fn boxes(browser: &Chromium, selector: &str) -> Result<Vec<[f64; 4]>> {
    let edges = "it => (it = it.getBoundingClientRect(), [it.left, it.top, it.right, it.bottom])";
    Ok(serde_json::from_value(
        browser.evaluate(&format!("[...document.querySelectorAll('{selector}')].map({edges})"))?,
    )?)
}

/// By WCAG's formula.
fn luminance(browser: &Chromium, selector: &str, property: &str) -> Result<f64> {
    let colour = format!(
        "getComputedStyle(document.querySelector('{selector}')).{property}.match(/\\d+/g).map(Number)"
    );
    let channels: [f64; 3] = serde_json::from_value(browser.evaluate(&colour)?)?;
    let [red, green, blue] = channels
        .map(|it| it / 255.0)
        .map(|it| if it <= 0.04045 { it / 12.92 } else { ((it + 0.055) / 1.055).powf(2.4) });
    Ok(0.2126 * red + 0.7152 * green + 0.0722 * blue)
}

fn check_layout(browser: &Chromium, width: u32, scheme: &str) -> Result<()> {
    assert_eq!(browser.evaluate("document.documentElement.scrollWidth")?, width);
    let card = luminance(browser, "section", "backgroundColor")?;
    assert_eq!(card < 0.1, scheme == "dark");
    for text in ["h1", "h2", "section p"].map(|selector| luminance(browser, selector, "color")) {
        let text = text?;
        assert!((text.max(card) + 0.05) / (text.min(card) + 0.05) >= 4.5);
    }
    let labels = boxes(browser, ".x, .y span, .value, .name, h3")?;
    for (nth, [left, top, right, bottom]) in labels.iter().enumerate() {
        assert!(*left >= 0.0 && *right <= f64::from(width), "label {nth} is cut off");
        let overlaps = |other: &[f64; 4]| {
            other[0] < *right
                && *left < other[2]
                && other[1] + 1.0 < *bottom
                && top + 1.0 < other[3]
        };
        assert!(!labels[..nth].iter().any(overlaps), "label {nth} lies on another");
    }
    assert!(boxes(browser, "polyline")?.iter().all(|[left, _, right, _]| right - left > 150.0));
    assert_eq!(
        browser.evaluate(
            "[document.scripts.length, performance.getEntriesByType('resource').length]"
        )?,
        json!([0, 0])
    );
    assert_eq!(browser.console()?, json!([]));
    Ok(())
}

/// Leaves a screenshot of each beside the page.
fn check_in_every_view(browser: &Chromium, page: &Path) -> Result<()> {
    for (width, scheme) in [(1200, "light"), (1200, "dark"), (360, "light"), (360, "dark")] {
        println!("{}, {width} wide and {scheme}", page.display());
        browser.open(page, width, scheme)?;
        fs::write(page.with_extension(format!("{width}-{scheme}.png")), browser.screenshot()?)?;
        check_layout(browser, width, scheme)?;
    }
    Ok(())
}

#[test]
#[ignore = "it needs Chromium and chromedriver, and is left out here; `cargo browser` runs it"]
fn the_pages_read_well_in_light_and_dark_and_wide_and_narrow() -> Result<()> {
    // The pages and their screenshots stay here, to be looked at.
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("browser");
    fs::create_dir_all(&folder)?;
    let hostile = "<script>document.title='run'</script><img src=x>";
    fs::write(
        folder.join("trace.csv"),
        format!("name,submitted,duration,cpu\n{hostile},0,60,1\n"),
    )?;
    let size = json!({"allocatable": {"cpu": 4, "pods": 9}});
    fs::write(
        folder.join("node.json"),
        json!({"kind": "Node", "metadata": {"name": "=1+1"}, "status": size}).to_string(),
    )?;
    let recording = in_repository("tests/simulate/recording-v1.jsonl").display().to_string();
    let cases: [(&str, &[&str]); 3] = [
        ("recording", &["--trace", &recording]),
        ("fixed", &["--trace=trace.csv", "--cluster=node.json"]),
        ("example", &[]),
    ];

    let browser = Chromium::start(&folder)?;
    for (name, arguments) in cases {
        let (page, answer) = report(&folder, name, arguments)?;
        check_in_every_view(&browser, &page)?;
        assert_eq!(browser.evaluate("document.querySelector('h1').innerText")?, answer["verdict"]);
        let text = browser.evaluate("document.body.innerText")?.to_string();
        assert_eq!(
            text.contains(hostile)
                && text.contains("went to =1+1")
                && text.contains("Nothing to save"),
            name == "fixed"
        );
        let runs = answer["runs"].as_array().map_or(0, Vec::len);
        assert_eq!(
            [boxes(&browser, "#bill .bar")?.len(), boxes(&browser, "polyline")?.len() / 2],
            [runs; 2]
        );
    }
    assert_eq!(
        [boxes(&browser, ".heat i")?.len(), boxes(&browser, "circle.chosen")?.len()],
        [3 * 3 * 24, 1]
    );

    let spec = json!({"preset": "headroom", "prices": [{"match": {"a": hostile}, "hourly": 1}]});
    fs::write(folder.join("policy.json"), json!({"spec": spec}).to_string())?;
    let arguments =
        ["tune", "--policy=policy.json", "--trials=12", "--budget=1h", "--report=tuning.html"];
    output_of(lsmos_command()?.current_dir(&folder).args(arguments))?;
    check_in_every_view(&browser, &folder.join("tuning.html"))?;
    assert!(browser.evaluate("document.body.innerText")?.to_string().contains(hostile));
    assert_eq!(
        boxes(&browser, "#classes circle")?.len() + 1,
        boxes(&browser, "#classes tr")?.len()
    );
    assert_eq!(boxes(&browser, "#trade-off circle.start")?.len(), 1);
    Ok(())
}
