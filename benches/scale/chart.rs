//! Times against sizes, both on log scales.

use std::fmt::Write;

use anyhow::Result;

const COLOURS: [&str; 7] =
    ["#000", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"];

pub fn draw(sizes: &[usize], lines: &[(&str, Vec<f64>)]) -> Result<String> {
    let x = |nodes: usize| 70.0 + 130.0 * (nodes as f64 / 1000.0).log10();
    let y = |micros: f64| 290.0 - 78.0 * micros.log10();
    let mut svg = String::from(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 840 335" font-family="sans-serif" font-size="13">
<title>The time of one decision against the number of nodes</title>
<rect width="840" height="335" fill="#fff"/>
<text x="265" y="328" text-anchor="middle">Nodes</text>
"##,
    );
    for micros in [1.0, 10.0, 100.0, 1000.0] {
        let y = y(micros);
        writeln!(svg, r##"<path d="M70 {y:.0}H465" stroke="#ddd"/>"##)?;
        writeln!(svg, r#"<text x="62" y="{y:.0}" dy="4" text-anchor="end">{micros} µs</text>"#)?;
    }
    for &nodes in sizes {
        writeln!(svg, r#"<text x="{:.0}" y="308" text-anchor="middle">{nodes}</text>"#, x(nodes))?;
    }
    for (((name, times), colour), row) in lines.iter().zip(COLOURS).zip((70..).step_by(24)) {
        let points = sizes.iter().zip(times).map(|(&n, &it)| format!("{:.0} {:.0} ", x(n), y(it)));
        let (points, width) =
            (String::from_iter(points), if colour == COLOURS[0] { 3.5 } else { 1.5 });
        writeln!(
            svg,
            r#"<path d="M{points}M485 {row}h20" fill="none" stroke="{colour}" stroke-width="{width}"/>"#
        )?;
        writeln!(svg, r#"<text x="512" y="{row}" dy="4">{}</text>"#, name.replace('`', ""))?;
    }
    Ok(svg + "</svg>\n")
}
