//! Sizes, alignments and offsets in bytes, by the rules of OpenCL C.

use super::{Element, Field, Kernel, Layout, Type};

impl Field {
    pub fn bytes(self) -> usize {
        self.ty.bytes() * self.length.unwrap_or(1)
    }
}

impl Kernel {
    pub fn alignment_of(&self, element: Element) -> usize {
        match element {
            Element::Plain(ty) => ty.bytes(),
            Element::Struct(of) => match self.structs[of].layout {
                Layout::Packed(alignment) => alignment,
                _ => self.structs[of].fields.iter().map(|field| field.ty.bytes()).fold(1, usize::max),
            },
        }
    }

    pub fn size_of(&self, element: Element) -> usize {
        match element {
            Element::Plain(ty) => ty.bytes(),
            Element::Struct(of) => {
                let end = self.fields(of).map(|(offset, field)| offset + field.bytes()).fold(0, usize::max);
                end.next_multiple_of(self.alignment_of(element))
            }
        }
    }

    pub fn size_of_object(&self, id: usize) -> usize {
        self.size_of(self.objects[id].element) * self.objects[id].length.unwrap_or(1)
    }

    /// The fields of a struct, with their offsets.
    pub fn fields(&self, of: usize) -> impl Iterator<Item = (usize, Field)> {
        let layout = self.structs[of].layout;
        self.structs[of].fields.iter().scan(0_usize, move |end, &field| {
            let offset = match layout {
                Layout::Natural => end.next_multiple_of(field.ty.bytes()),
                Layout::Packed(_) => *end,
                Layout::Union => 0,
            };
            *end = offset + field.bytes();
            Some((offset, field))
        })
    }

    /// All scalars and vectors in an element, with their offsets.
    pub fn members(&self, element: Element) -> Vec<(usize, Type)> {
        let each = |(offset, field): (usize, Field)| {
            (0..field.length.unwrap_or(1)).map(move |index| (offset + index * field.ty.bytes(), field.ty))
        };
        match element {
            Element::Plain(ty) => vec![(0, ty)],
            Element::Struct(of) => self.fields(of).flat_map(each).collect(),
        }
    }

    /// Whether the host passes the address of this object in some data.
    pub fn is_linked_to(&self, id: usize) -> bool {
        self.objects.iter().flat_map(|object| &object.data.links).any(|link| link.target.0 == id)
    }

    /// The object whose memory this one uses, and where it starts there.
    pub fn home_of(&self, id: usize) -> (usize, usize) {
        self.objects[id].within.unwrap_or((id, 0))
    }
}
