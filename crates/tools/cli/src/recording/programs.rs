//! What each program was built from.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;

use ferrocl_layer::record::{Build, Class, Step};

use super::{Interned, Key};

/// All that a build depends on, but for the files that it includes. Contents go by their hashes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Recipe {
    Compiled { content: u64, options: Vec<u8>, headers: Vec<(Vec<u8>, u64)>, folder: OsString, links: bool },
    Linked { inputs: Vec<usize>, options: Vec<u8> },
}

#[derive(Default)]
pub struct Programs {
    pub recipes: Interned<Recipe>,
    /// A binary or SPIR-V has none.
    pub sources: HashMap<u64, Vec<u8>>,
    /// The nanoseconds of each build, by its recipe, its process and its devices.
    pub builds: BTreeMap<(usize, u32, u64), Vec<u64>>,
    /// These two outlast a program's last release, since its kernels keep it alive.
    contents: HashMap<Key, u64>,
    built: HashMap<Key, usize>,
}

impl Recipe {
    pub fn options(&self) -> &[u8] {
        match self {
            Self::Compiled { options, .. } | Self::Linked { options, .. } => options,
        }
    }
}

impl Programs {
    pub(super) fn forget_if_replaced(&mut self, key: Key, class: Class) {
        if class == Class::Program {
            self.contents.remove(&key);
            self.built.remove(&key);
        }
    }

    pub(super) fn set_content(&mut self, program: Key, hash: u64, source: Option<Vec<u8>>) {
        self.contents.insert(program, hash);
        self.sources.extend(source.map(|source| (hash, source)));
    }

    pub(super) fn build(&mut self, process: u32, build: Build, nanoseconds: u64) {
        let Build { program, step, options, folder, devices } = build;
        let content = |program| self.contents.get(&(process, program)).copied();
        let compiled = |headers: Vec<(Vec<u8>, u64)>, options, links| {
            let headers = headers.into_iter().filter_map(|(name, header)| Some((name, content(header)?))).collect();
            Some(Recipe::Compiled { content: content(program)?, options, headers, folder, links })
        };
        let recipe = match step {
            Step::Build => compiled(Vec::new(), options, true),
            Step::Compile { headers } => compiled(headers, options, false),
            Step::Link { inputs } => {
                let inputs: Option<_> = inputs.into_iter().map(|input| self.recipe_of((process, input))).collect();
                inputs.map(|inputs| Recipe::Linked { inputs, options })
            }
        };
        if let Some(recipe) = recipe.map(|recipe| self.recipes.add(recipe)) {
            self.built.insert((process, program), recipe);
            self.builds.entry((recipe, process, devices)).or_default().push(nanoseconds);
        }
    }

    pub(super) fn recipe_of(&self, program: Key) -> Option<usize> {
        self.built.get(&program).copied()
    }
}
