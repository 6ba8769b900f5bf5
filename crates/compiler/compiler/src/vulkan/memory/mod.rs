//! Maps OpenCL's flat pointers to Vulkan's memory.
//!
//! Only global memory has addresses in Vulkan. Private and local memory are typed arrays, which are reached by an
//! index. So [`origins`] finds the objects that each pointer may lead to, and objects that share a pointer share an
//! array: a [pool](pools). An access then computes its index in that pool from the pointer's arithmetic.
//!
//! Every pointer still has a 64-bit value, for the kernels that compare it, store it or cast it. The value is the same
//! in all address spaces, and its top two bits tell where it points:
//!
//! | Bits | Memory |
//! | --- | --- |
//! | `00`, `11` | Global: a device address, which some GPUs extend by its sign |
//! | `01` | Local |
//! | `10` | Private |

pub mod access;
pub mod addresses;
pub mod alignment;
pub mod atomics;
pub mod cells;
pub mod constants;
pub mod generic;
pub mod ordering;
mod origins;
pub mod pools;

use ferrocl_llvm::Value;

use crate::portable::LOCAL;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Space {
    Local = 0,
    Private = 1,
}

impl Space {
    const ALL: [Self; 2] = [Self::Local, Self::Private];
    const TAG_SHIFT: i64 = 62;

    fn tag(self) -> i64 {
        self as i64 + 1
    }

    /// LLVM's number for the address space.
    fn number(self) -> u32 {
        match self {
            Self::Local => LOCAL,
            Self::Private => 5,
        }
    }
}

/// How local memory was laid out.
#[derive(Default)]
pub struct Locals {
    /// Without the local arguments.
    pub bytes: u64,
    /// The pool that the local arguments follow.
    pub extended: Option<Value>,
    /// There is one pool, which each access views as an array of its own type.
    pub is_explicit: bool,
}
