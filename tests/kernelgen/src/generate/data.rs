//! Chooses a kernel's types, its structs, and the values that the host passes.

use super::Generator;
use crate::features::{Feature, Features};
use crate::random::Random;
use crate::tree::{Class, DOUBLE, Data, Element, FLOAT, Field, INT, LONG, Layout, Struct, Type, UCHAR, UINT};

pub fn choose_types(random: &mut Random, features: Features) -> Vec<Type> {
    let mut types = vec![INT, UINT];
    let vectors = random.percent(40) && !features.has(Feature::Large);
    for _ in 0..random.below(5) {
        let class = random.pick(&[Class::Signed, Class::Unsigned, Class::Float]);
        let bits = random.pick(if class == Class::Float { &[16, 32, 32, 64] } else { &[8, 16, 32, 64] });
        let lanes = if vectors { random.pick(&[1, 1, 2, 2, 3, 3, 4, 4, 4, 4, 8, 16]) } else { 1 };
        types.push(Type { class, bits, lanes });
    }
    let about_floats =
        [Feature::Bits, Feature::Conversions, Feature::Denormals, Feature::PackedStructs, Feature::Unions];
    if about_floats.into_iter().any(|feature| features.has(feature)) {
        types.extend([random.pick(&[FLOAT, DOUBLE]), random.pick(&[FLOAT, FLOAT, DOUBLE])]);
    }
    if features.has(Feature::WideVectors) {
        let lanes = if features.has(Feature::Long) { random.pick(&[8, 16]) } else { random.pick(&[4, 4, 8, 16]) };
        types = vec![random.pick(&types).with_lanes(lanes); 4];
        types.push(random.pick(&[INT, UINT, FLOAT]).with_lanes(lanes));
    }
    types
}

impl Generator {
    pub(super) fn any_type(&mut self) -> Type {
        self.random.pick(&self.types)
    }

    pub(super) fn any_element(&mut self) -> Element {
        if self.plain_structs > 0 && self.random.percent(40) {
            Element::Struct(self.random.below(self.plain_structs))
        } else {
            Element::Plain(self.any_type())
        }
    }

    pub(super) fn define_structs(&mut self) {
        let alignment = self.random.pick(&[1, 1, 2, 4, 4]);
        let kinds = [(Feature::PackedStructs, Layout::Packed(alignment)), (Feature::Unions, Layout::Union)];
        let mut layouts: Vec<_> = kinds.into_iter().filter(|kind| self.has(kind.0)).map(|kind| kind.1).collect();
        if self.has(Feature::Structs) {
            let more = self.random.below(2) + usize::from(layouts.is_empty());
            layouts.extend(vec![Layout::Natural; more]);
        }
        for layout in layouts {
            let mut fields: Vec<_> = (0..self.random.between(1, 4)).map(|_| self.field(layout)).collect();
            match layout {
                Layout::Natural => {}
                Layout::Packed(_) => {
                    // A narrow field throws the wide one after it out of line, in this element or the next.
                    let narrow = Type::scalar(Class::Signed, self.random.pick(&[8, 16, 32, 32]));
                    for ty in [narrow, self.device.nearest(self.random.pick(&[DOUBLE, DOUBLE, LONG, FLOAT]))] {
                        fields.insert(self.random.below(fields.len() + 1), Field { ty, length: None });
                    }
                }
                Layout::Union => {
                    let alignment = fields.iter().map(|field| field.ty.bytes()).fold(1, usize::max);
                    let size = fields.iter().map(|field| field.bytes()).fold(1, usize::max).next_multiple_of(alignment);
                    let ty = Type { bits: self.random.pick(&[8, 16, 32, 64]).min(8 * alignment as u32), ..UCHAR };
                    fields.insert(0, Field { ty, length: Some(size / ty.bytes()) });
                }
            }
            self.kernel.structs.push(Struct { layout, fields });
        }
        self.plain_structs = self.kernel.structs.len();
    }

    fn field(&mut self, layout: Layout) -> Field {
        let mut ty = self.any_type();
        // The other fields of a union would show its padding.
        if layout == Layout::Union && ty.lanes == 3 {
            ty.lanes = 4;
        }
        Field { ty, length: self.random.percent(25).then(|| self.random.between(1, 4)) }
    }

    /// The bits of a value: mostly small, and sometimes at the edge of the type.
    pub(super) fn any_bits(&mut self, ty: Type) -> u64 {
        let small = self.random.below(24) as i128 - 4;
        if ty.is_float() && self.uses(Feature::Conversions, 35) {
            return self.near_an_integer_limit(ty);
        }
        if ty.is_float() && self.uses(Feature::Denormals, 50) {
            return self.near_the_least_normal(ty);
        }
        match self.random.below(10) {
            0..3 if ty.is_float() => ty.round((self.random.below(200_001) as f64 - 100_000.0) / 977.0),
            _ if ty.is_float() => ty.round(small as f64 / 4.0),
            0 | 1 => ty.wrap(self.random.bits().into()),
            2 => ty.wrap(ty.most() - 8 + small),
            _ => ty.wrap(small),
        }
    }

    pub(super) fn near_an_integer_limit(&mut self, ty: Type) -> u64 {
        let sign = self.random.pick(&[1.0, 1.0, -1.0]);
        let limit = 2f64.powi(self.random.pick(&[7, 8, 15, 16, 31, 32, 63, 64]));
        match self.random.below(12) {
            0 | 1 => ty.round(sign * self.random.pick(&[f64::INFINITY, f64::NAN, 1e30, 1e300])),
            2 | 3 => ty.round(sign * limit) - 1,
            4..8 => ty.round(sign * limit * self.random.pick(&[1.2, 1.7, 2.3, 300.0])),
            _ => ty.round(sign * limit + self.random.pick(&[-1.5, -1.0, -0.5, 0.0, 0.0, 0.5, 1.0])),
        }
    }

    pub(super) fn near_the_least_normal(&mut self, ty: Type) -> u64 {
        let fraction_bits = match ty.bits {
            16 => 10,
            32 => 23,
            _ => 52,
        };
        let magnitude = self.random.bits() >> (62 - fraction_bits) >> self.random.pick(&[0, 0, 1, 2, 8]);
        magnitude | u64::from(self.random.percent(30)) << (ty.bits - 1)
    }

    pub(super) fn any_data(&mut self, element: Element, length: usize) -> Data {
        // Runs of equal values make whole gangs agree on a branch.
        let change = self.random.pick(&[100, 100, 30, 4]);
        let (members, mut value) = (self.kernel.members(element), vec![0; self.kernel.size_of(element)]);
        let mut data = Data::default();
        for index in 0..length {
            if index == 0 || self.random.percent(change) {
                for &(offset, ty) in &members {
                    for component in value[offset..].chunks_mut(ty.component_bytes()).take(ty.lanes) {
                        component.copy_from_slice(&self.any_bits(ty).to_le_bytes()[..component.len()]);
                    }
                }
            }
            data.bytes.extend(&value);
        }
        data
    }
}
