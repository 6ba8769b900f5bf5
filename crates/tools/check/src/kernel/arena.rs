//! Which bits of local and private memory are unset, and why.

use std::ops::Range;

use ferrocl_abi::check::Label;

/// So many bytes share a label.
const GRANULE: usize = 4;

pub struct Arena {
    start: u64,
    local_bytes: usize,
    /// The unset bits of each byte.
    masks: Vec<u8>,
    /// Each has a meaning only beside unset bits.
    labels: Vec<u32>,
}

fn granules(offsets: &Range<usize>) -> Range<usize> {
    offsets.start / GRANULE..offsets.end.div_ceil(GRANULE)
}

impl Arena {
    pub fn new(bytes: Range<u64>, local_bytes: u64) -> Self {
        let size = (bytes.end - bytes.start) as usize;
        Self {
            start: bytes.start,
            local_bytes: local_bytes as usize,
            masks: vec![0; size],
            labels: vec![0; size.div_ceil(GRANULE)],
        }
    }

    /// Where these bytes lie in the arena, if they do.
    #[inline]
    pub fn locate(&self, bytes: &Range<u64>) -> Option<Range<usize>> {
        let (start, end) = (bytes.start.checked_sub(self.start)?, bytes.end.checked_sub(self.start)?);
        (end <= self.masks.len() as u64).then_some(start as usize..end as usize)
    }

    pub fn is_local(&self, offsets: &Range<usize>) -> bool {
        offsets.start < self.local_bytes
    }

    pub fn start_group(&mut self) {
        self.mark_fresh(0..self.local_bytes);
    }

    pub fn mark_fresh(&mut self, offsets: Range<usize>) {
        self.labels[granules(&offsets)].fill(Label::FRESH.0);
        self.masks[offsets].fill(u8::MAX);
    }

    #[inline]
    pub fn mark_set(&mut self, offsets: Range<usize>) {
        if self.has_unset(offsets.clone()) {
            self.masks[offsets].fill(0);
        }
    }

    #[inline]
    pub fn has_unset(&self, offsets: Range<usize>) -> bool {
        match self.masks[offsets] {
            [a, b, c, d] => u32::from_ne_bytes([a, b, c, d]) != 0,
            ref masks => masks.iter().fold(0, |all, mask| all | mask) != 0,
        }
    }

    pub fn masks(&self, offsets: Range<usize>) -> &[u8] {
        &self.masks[offsets]
    }

    pub fn label_at(&self, offset: usize) -> Label {
        Label(self.labels[offset / GRANULE])
    }

    /// The one that tells most among those of the unset bytes, since padding must not hide a computed member.
    pub fn label_of(&self, offsets: Range<usize>) -> Label {
        let labels = offsets.filter(|&offset| self.masks[offset] != 0).map(|offset| self.label_at(offset));
        labels.min_by_key(|&label| (label.0 & Label::COMPUTED == 0, label == Label::FRESH)).unwrap_or(Label::NONE)
    }

    /// Sets the mask of one byte, and its label if that matters.
    pub fn put(&mut self, offset: usize, mask: u8, label: Label) {
        self.masks[offset] = mask;
        if mask != 0 {
            self.labels[offset / GRANULE] = label.0;
        }
    }
}
