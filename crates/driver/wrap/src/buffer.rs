//! The device's object in a resource.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use ferrocl_device::{Resource, Result};
use ferrocl_os::process::lock;

use crate::driver::Memory;
use crate::image::Images;

/// A driver may visit all sub-buffers for each command on their parent.
const MOST_PARTS: usize = 256;

pub struct Buffer {
    pub images: Arc<Images>,
    /// The sub-buffers that kernels have taken.
    parts: Mutex<HashMap<Range<u64>, Arc<Memory>>>,
    pub memory: Memory,
    pub size: u64,
}

impl Buffer {
    pub fn new(memory: Memory, size: u64) -> Self {
        Self { images: Arc::default(), parts: Mutex::default(), memory, size }
    }

    pub fn of(resource: &Resource) -> &Self {
        resource.object().expect("the resource is the device's own")
    }

    pub fn part(&self, bytes: Range<u64>) -> Result<Arc<Memory>> {
        let mut parts = lock(&self.parts);
        if let Some(known) = parts.get(&bytes) {
            return Ok(known.clone());
        }
        if parts.len() == MOST_PARTS {
            parts.clear();
        }
        let made = Arc::new(self.memory.create_sub_buffer(&bytes)?);
        parts.insert(bytes, made.clone());
        Ok(made)
    }
}
