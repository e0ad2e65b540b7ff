//! Writes the SVG texts and rectangles that our charts are made of.

use super::escaped;

const STYLE: &str = "\
text { font: 12px sans-serif; fill: #1f2933; dominant-baseline: central } \
.title { font-weight: bold } .right { text-anchor: end } .faint { fill: #616e7c } \
.paper { fill: #fff } .rule { fill: #d9dee3 } \
.bar, .accepted { fill: #9cc3f0 } .active, .claimed { fill: #93d7b0 } .held { fill: #f6d78b } .open { fill: #cfbff0 } \
.maintenance, .outside { fill: #f2aaa4 } .completed, .cancelled, .terminated { fill: #cbd2d9 }";

/// The approximate width of a character, in pixels.
pub const CHARACTER_WIDTH: f64 = 7.0;

/// An SVG document that is being drawn, as the markup of its elements.
#[derive(Default)]
pub struct Picture(Vec<String>);

impl Picture {
    pub fn text(&mut self, class: &str, [x, y]: [f64; 2], text: &str) {
        self.0.push(format!(r#"<text class="{class}" x="{x:.1}" y="{y:.1}">{}</text>"#, escaped(text)));
    }

    /// Draws a rectangle. `tip` is its tooltip.
    pub fn rectangle(&mut self, class: &str, [x, y, width, height]: [f64; 4], tip: Option<&str>) {
        let class = escaped(class);
        let tip = tip.map(|tip| format!("<title>{}</title>", escaped(tip))).unwrap_or_default();
        self.0.push(format!(
            r#"<rect class="{class}" x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}">{tip}</rect>"#
        ));
    }

    pub fn finish(self, [width, height]: [f64; 2]) -> String {
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0}" height="{height:.0}" viewBox="0 0 {width:.0} {height:.0}">
<style>{STYLE}</style>
<rect class="paper" width="100%" height="100%"/>
{}
</svg>
"#,
            self.0.join("\n")
        )
    }
}
