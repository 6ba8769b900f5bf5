//! Contexts share objects only if they agree on resets and on errors. Neither window system tells how a context was
//! made, so ours is tried in each way.

/// An attribute of a context, and its value.
pub type Attribute = [i32; 2];

/// The lists that have all of `required` and any subset of `optional`. Each ends in `end`, and the first is the
/// plainest.
pub fn variants(required: [Attribute; 2], optional: &[Attribute], end: i32) -> impl Iterator<Item = Vec<Attribute>> {
    (0..1_u32 << optional.len()).map(move |subset| {
        let chosen = (0..).zip(optional).filter(|(bit, _)| subset >> bit & 1 == 1).map(|(_, attribute)| *attribute);
        required.into_iter().chain(chosen).chain([[end; 2]]).collect()
    })
}
