//! Perceptually uniform colour maps, and images in them.

use base64::{Engine, engine::general_purpose::STANDARD};
use lodepng::{Encoder, RGBA};
use maud::{Markup, html};

/// A colour for each model, which readers with colour blindness can tell apart (Okabe and Ito).
pub const SERIES: [&str; 6] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"];

/// The palette holds this many shades, then each again for contour lines, then the two below.
const SHADES: u8 = 127;
const UNDEFINED: u8 = 2 * SHADES;
pub const CLEAR: u8 = 2 * SHADES + 1;

/// Values and errors never share a map, so that one is not taken for the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColourMap {
    Values,
    Errors,
}

/// The palette's index for a share from 0 to 1, or NaN.
pub fn shade(share: f64, on_contour: bool) -> u8 {
    if share.is_nan() {
        return UNDEFINED;
    }
    (share * f64::from(SHADES - 1) + 0.5) as u8 + SHADES * u8::from(on_contour)
}

impl ColourMap {
    fn at(self, share: f64) -> colorous::Color {
        match self {
            Self::Values => colorous::VIRIDIS.eval_continuous(share),
            Self::Errors => colorous::MAGMA.eval_continuous(share),
        }
    }

    /// A `data:` address of a PNG with the given indices, row by row from the top.
    pub fn image(self, indices: &[u8], [width, height]: [usize; 2]) -> String {
        let shades = |whiteness: f32| {
            (0..SHADES).map(move |shade| {
                let colour = self.at(f64::from(shade) / f64::from(SHADES - 1)).as_array();
                let [r, g, b] = colour.map(|c| c + (whiteness * f32::from(255 - c)) as u8);
                RGBA::new(r, g, b, 255)
            })
        };
        let others = [RGBA::new(200, 204, 210, 255), RGBA::new(255, 255, 255, 0)];
        let palette: Vec<RGBA> = shades(0.0).chain(shades(0.6)).chain(others).collect();
        let mut encoder = Encoder::new();
        encoder.set_auto_convert(false);
        encoder.settings_mut().set_level(4);
        let png =
            encoder.set_palette(&palette).and_then(|()| encoder.encode(indices, width, height));
        format!("data:image/png;base64,{}", STANDARD.encode(png.expect("the sizes agree")))
    }
}

/// Defines a gradient for each map's colour bars, with the map's name as its id.
pub fn gradients() -> Markup {
    html! {
        svg width="0" height="0" style="position:absolute" {
            @for map in [ColourMap::Values, ColourMap::Errors] {
                linearGradient id=(format!("{map:?}")) {
                    @for share in (0..=16).map(|stop| f64::from(stop) / 16.0) {
                        stop offset=(share) stop-color=(format!("#{:x}", map.at(share))) {}
                    }
                }
            }
        }
    }
}
