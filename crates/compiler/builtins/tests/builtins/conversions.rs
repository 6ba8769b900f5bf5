//! Every explicit conversion.

use crate::number::{Type, all_types};
use crate::real::{Real, Rounding};
use crate::table::Table;

pub const MODES: [(&str, Rounding); 4] =
    [("_rte", Rounding::Even), ("_rtz", Rounding::Zero), ("_rtp", Rounding::Up), ("_rtn", Rounding::Down)];

fn to_integer(from: Type, bits: u64, to: Type, mode: Rounding, saturates: bool) -> Option<u64> {
    let value = if from.is_float() { Real::of(from, bits).whole(mode).to_f64() as i128 } else { from.integer(bits) };
    let is_open = from.is_float() && (to.saturate(value) != value || from.decode(bits).is_nan());
    if saturates { Some(to.wrap(to.saturate(value))) } else { (!is_open).then(|| to.wrap(value)) }
}

fn check(from: Type, width: usize) {
    let mut table = Table::new(&[from], width);
    for to in all_types() {
        let default = if to.is_float() { Rounding::Even } else { Rounding::Zero };
        for (suffix, mode) in MODES.into_iter().chain([("", default)]) {
            let name = |saturation| format!("convert_{}{saturation}{suffix}(x)", to.vector(width));
            if to.is_float() {
                table.exactly(to, &name(""), move |v| Some(Real::of(from, v[0]).rounded(to, mode)));
            } else {
                table.exactly(to, &name(""), move |v| to_integer(from, v[0], to, mode, false));
                table.exactly(to, &name("_sat"), move |v| to_integer(from, v[0], to, mode, true));
            }
        }
    }
    table.check();
}

#[test]
fn scalars() {
    all_types().for_each(|from| check(from, 1));
}

#[test]
fn vectors() {
    check(crate::number::FLOAT, 2);
}
