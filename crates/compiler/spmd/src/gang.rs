//! The *gang*: the work-items that execute together, as in ISPC.
//!
//! A gang is one vector of work-items, unrolled in two ways. Its *interleave count* is the vectors that lie side by
//! side, and its *rows* come from unroll-and-jam along a second dimension. As in LLVM's loop vectorizer, each of the
//! unrolled vectors is a *part*. This gang has 4 lanes, an interleave count of 2, and 2 rows:
//!
//! ```text
//!         x = 0 1 2 3   4 5 6 7
//! y = 0      [part 0]  [part 1]
//! y = 1      [part 2]  [part 3]
//! ```

use std::fmt;

/// `rows` runs of `interleave_count` vectors of `lanes` work-items. Each vector is a *part*, numbered row by row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gang {
    pub lanes: u32,
    /// The vectors side by side.
    pub interleave_count: u32,
    /// The factor of unroll-and-jam along the second dimension.
    pub rows: u32,
    /// The dimension that the lanes run along, that of the rows, and the remaining one.
    pub dimensions: [usize; 3],
    /// Whether the program's own vectors stay whole, and are not split into their components.
    pub keeps_vectors: bool,
}

impl Gang {
    pub const SINGLE: Self = Self::vector(1);

    pub const fn vector(lanes: u32) -> Self {
        Self { lanes, interleave_count: 1, rows: 1, dimensions: [0, 1, 2], keeps_vectors: false }
    }

    /// The work-items of one row.
    pub fn span(self) -> u32 {
        self.lanes * self.interleave_count
    }

    pub fn items(self) -> u32 {
        self.span() * self.rows
    }

    /// The number of parts.
    pub fn unroll_factor(self) -> usize {
        (self.interleave_count * self.rows) as usize
    }

    pub fn row_of(self, part: usize) -> usize {
        part / self.interleave_count as usize
    }

    /// The distance of a part's first lane from the start of its row.
    pub fn start_of(self, part: usize) -> i64 {
        i64::from(part as u32 % self.interleave_count * self.lanes)
    }

    /// The work-items along each dimension.
    pub fn extent(self) -> [u32; 3] {
        let mut extent = [1; 3];
        extent[self.dimensions[0]] = self.span();
        extent[self.dimensions[1]] = self.rows;
        extent
    }
}

impl fmt::Display for Gang {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        if self.items() == 1 {
            return formatter.write_str("one work-item at a time");
        }
        write!(formatter, "{} lanes along dimension {}", self.lanes, self.dimensions[0])?;
        if self.interleave_count > 1 {
            write!(formatter, ", {} vectors wide", self.interleave_count)?;
        }
        if self.rows > 1 {
            write!(formatter, ", {} rows along dimension {}", self.rows, self.dimensions[1])?;
        }
        Ok(())
    }
}
