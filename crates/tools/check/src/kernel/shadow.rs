//! Shadow memory: for each piece of a kernel's memory, its last write and one other access. A page is cut into pieces
//! only as finely as its accesses demand.

use std::collections::HashMap;

use super::order::Stamp;

const PAGE: u64 = 4096;
const LARGEST_PIECE: u64 = 16;
const RECENT: usize = 1024;

/// Work-items take turns, so the first of several readers is enough to find a race with any later writer.
#[derive(Clone, Copy, Default)]
pub struct Cell {
    pub write: Stamp,
    /// A read or an atomic operation.
    pub other: Stamp,
}

struct Page {
    /// The logarithm of the bytes that a cell stands for.
    shift: u32,
    cells: Vec<Cell>,
}

pub struct Shadow {
    pages: Vec<Page>,
    indices: HashMap<u64, usize>,
    /// Page numbers and their indices, in front of the map.
    recent: Box<[(u64, usize); RECENT]>,
}

impl Shadow {
    pub fn new() -> Self {
        Self { pages: Vec::new(), indices: HashMap::new(), recent: Box::new([(u64::MAX, 0); RECENT]) }
    }

    /// Visits the cells of exactly these bytes, each with its address and its size.
    #[inline]
    pub fn visit(&mut self, mut address: u64, length: u64, mut each: impl FnMut(&mut Cell, u64, usize)) {
        let Some(end) = address.checked_add(length) else { return };
        let shift = (address | length | LARGEST_PIECE).trailing_zeros();
        while address < end {
            let (page, first) = (self.page(address / PAGE, shift), address % PAGE);
            let last = PAGE.min(first + (end - address));
            for cell in &mut page.cells[(first >> page.shift) as usize..(last >> page.shift) as usize] {
                each(cell, address, 1 << page.shift);
                address += 1 << page.shift;
            }
        }
    }

    #[inline]
    fn page(&mut self, number: u64, shift: u32) -> &mut Page {
        let slot = (number ^ (number / RECENT as u64)) as usize % RECENT;
        if self.recent[slot].0 != number {
            self.recent[slot] = (number, self.find(number, shift));
        }
        let page = &mut self.pages[self.recent[slot].1];
        if shift < page.shift {
            page.refine(shift);
        }
        page
    }

    #[cold]
    fn find(&mut self, number: u64, shift: u32) -> usize {
        *self.indices.entry(number).or_insert_with(|| {
            self.pages.push(Page { shift, cells: vec![Cell::default(); (PAGE >> shift) as usize] });
            self.pages.len() - 1
        })
    }
}

impl Page {
    #[cold]
    fn refine(&mut self, shift: u32) {
        let cells = (0..PAGE as usize >> shift).map(|index| self.cells[index >> (self.shift - shift)]).collect();
        *self = Self { shift, cells };
    }
}
