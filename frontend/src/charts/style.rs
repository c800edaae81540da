//! How a series looks. The colours themselves are in the style sheet, once for each theme.

use charming::element::Symbol;
use leptos::prelude::*;

use crate::settings::is_dark;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Style {
    pub layer: Layer,
    pub colour: usize,
    /// Tells apart series of one colour, and those that a colour-blind reader sees as one.
    pub shape: usize,
}

/// From the back to the front.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layer {
    Earlier,
    Published,
    /// The new side of a comparison.
    Proposed,
    Unofficial,
}

pub struct Theme {
    pub surface: String,
    pub ink: String,
    pub muted: String,
    pub rule: String,
    pub font: String,
    colours: Vec<String>,
}

pub const COLOURS: usize = 10;
/// They follow the others in the style sheet, and no published series has them.
const UNOFFICIAL_COLOURS: usize = 3;
const SHAPES: [(&str, Symbol); 3] =
    [("circle", Symbol::Circle), ("square", Symbol::Rect), ("triangle", Symbol::Triangle)];
/// In the order of their colours, so that each keeps its own on every page.
const HARDWARE: [&str; 9] = ["b200", "gb300", "gb200", "mi355x", "b300", "h200", "mi325x", "mi300x", "h100"];

impl Style {
    pub fn nth(index: usize) -> Self {
        Self { layer: Layer::Published, colour: index % COLOURS, shape: index % COLOURS + index / COLOURS }
    }

    pub fn of_hardware(key: &str) -> Self {
        let by_name = || HARDWARE.len() + key.bytes().map(usize::from).sum::<usize>() % (2 * COLOURS);
        Self::nth(HARDWARE.iter().position(|known| *known == key).unwrap_or_else(by_name))
    }

    pub fn unofficial(index: usize) -> Self {
        Self { layer: Layer::Unofficial, colour: COLOURS + index % UNOFFICIAL_COLOURS, shape: 0 }
    }

    /// Its mark, for legends and tables.
    pub fn swatch(self) -> AnyView {
        let shape = match self.layer {
            Layer::Published => SHAPES[self.shape % SHAPES.len()].0,
            Layer::Earlier => "hollow",
            Layer::Proposed | Layer::Unofficial => "diamond",
        };
        html! { <i class=format!("swatch {shape} c{}", self.colour)></i> }
    }

    pub(super) fn glyph(self) -> char {
        match self.layer {
            Layer::Published => ['●', '■', '▲'][self.shape % SHAPES.len()],
            Layer::Earlier => '○',
            Layer::Proposed | Layer::Unofficial => '◆',
        }
    }

    pub(super) fn symbol(self) -> (Symbol, f64) {
        match self.layer {
            Layer::Published => {
                (SHAPES[self.shape % SHAPES.len()].1.clone(), [8.0, 7.0, 9.0][self.shape % SHAPES.len()])
            }
            Layer::Earlier => (Symbol::Circle, 6.0),
            Layer::Proposed | Layer::Unofficial => (Symbol::Diamond, 12.0),
        }
    }

    /// The pixels on and off in turn.
    pub(super) fn dashes(self) -> &'static [u8] {
        match self.layer {
            Layer::Published => &[],
            Layer::Earlier => &[2, 4],
            Layer::Proposed | Layer::Unofficial => &[8, 5],
        }
    }
}

impl Theme {
    /// Follows the theme switch.
    pub fn current() -> Self {
        is_dark();
        let style = document().document_element().and_then(|root| window().get_computed_style(&root).ok()?);
        let read =
            |name: &str| style.as_ref().and_then(|style| style.get_property_value(name).ok()).unwrap_or_default();
        Self {
            surface: read("--surface"),
            ink: read("--ink"),
            muted: read("--muted"),
            rule: read("--rule"),
            font: read("--font"),
            colours: (0..COLOURS + UNOFFICIAL_COLOURS).map(|index| read(&format!("--c{index}"))).collect(),
        }
    }

    pub fn colour(&self, style: Style) -> &str {
        &self.colours[style.colour % self.colours.len()]
    }
}
