//! `loom`'s atomics, with sequential consistency.
//!
//! `loom` takes a `SeqCst` access for an `AcqRel` one, and would let a load pass an earlier store, which no processor
//! does when both are `SeqCst`. So such a load gets a fence before it. Any weaker order is left as weak as it is.

use std::sync::atomic::Ordering::{self, SeqCst};

use loom::sync::atomic;

loom::thread_local! {
    /// Whether this thread's last write was `SeqCst`.
    static IS_ORDERED: std::cell::Cell<bool> = std::cell::Cell::new(false);
}

macro_rules! atomics {
    ($($name:ident($value:ty): $($update:ident),*;)*) => {$(
        #[derive(Default)]
        pub struct $name(pub atomic::$name);

        impl From<$value> for $name {
            fn from(value: $value) -> Self {
                Self(atomic::$name::new(value))
            }
        }

        impl $name {
            pub fn load(&self, order: Ordering) -> $value {
                if order == SeqCst && IS_ORDERED.with(|it| it.get()) {
                    atomic::fence(SeqCst);
                }
                self.0.load(order)
            }

            pub fn store(&self, value: $value, order: Ordering) {
                IS_ORDERED.with(|it| it.set(order == SeqCst));
                self.0.store(value, order);
            }

            $(pub fn $update(&self, value: $value, order: Ordering) -> $value {
                IS_ORDERED.with(|it| it.set(order == SeqCst));
                self.0.$update(value, order)
            })*
        }
    )*};
}

atomics! {
    AtomicBool(bool):;
    AtomicU32(u32): fetch_add, fetch_sub;
    AtomicU64(u64): fetch_min;
}

impl AtomicU32 {
    pub fn compare_exchange(&self, from: u32, to: u32, success: Ordering, failure: Ordering) -> Result<u32, u32> {
        self.0.compare_exchange(from, to, success, failure)
    }
}
