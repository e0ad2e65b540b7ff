//! Draws a simulation's scores as SVG, with one bar chart for each measure.

use super::svg::Picture;
use crate::api::Score;

/// The width of the policies' names to the left of the charts, in pixels.
const LEFT: f64 = 140.0;
/// The width of one measure's chart.
const PANEL: f64 = 200.0;
/// The greatest width of a bar. The rest of the panel is left for the number beside the bar.
const LONGEST_BAR: f64 = PANEL - 60.0;
const ROW: f64 = 24.0;
const TOP: f64 = 36.0;

struct Measure {
    title: &'static str,
    value: fn(&Score) -> f64,
    /// Formats the number that is printed beside a bar.
    figure: fn(f64) -> String,
}

const MEASURES: [Measure; 4] = [
    Measure { title: "Acceptance", value: |score| score.acceptance, figure: |it| format!("{:.1}%", 100.0 * it) },
    Measure { title: "Utilisation", value: |score| score.utilisation, figure: |it| format!("{:.1}%", 100.0 * it) },
    Measure {
        title: "Displacement (less is better)",
        value: |score| score.displacement,
        figure: |it| format!("{it:.2} h"),
    },
    Measure { title: "Fairness", value: |score| score.fairness, figure: |it| format!("{it:.3}") },
];

pub fn plot(scores: &[Score]) -> String {
    let mut picture = Picture::default();
    let rows = || scores.iter().zip(0..).map(|(score, row)| (score, TOP + ROW * f64::from(row)));
    for (score, y) in rows() {
        picture.text("right", [LEFT - 12.0, y + ROW / 2.0], &score.policy);
    }
    for (Measure { title, value, figure }, panel) in MEASURES.into_iter().zip(0..) {
        let x = LEFT + PANEL * f64::from(panel);
        let whole = scores.iter().map(value).fold(1.0, f64::max);
        picture.text("title", [x, 18.0], title);
        for (score, y) in rows() {
            let width = LONGEST_BAR * value(score) / whole;
            picture.rectangle("bar", [x, y + 3.0, width, ROW - 6.0], None);
            picture.text("faint", [x + width + 5.0, y + ROW / 2.0], &figure(value(score)));
        }
    }
    picture.finish([LEFT + PANEL * MEASURES.len() as f64, TOP + ROW * scores.len() as f64 + 12.0])
}
