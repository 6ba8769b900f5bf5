//! Simulates soft spheres by velocity Verlet, with cell lists. Two files of kernels share a header's types and
//! constants with Rust, and algorithms keep the particles in the order of their cells.

use ferrocl::vector::Float3;
use ferrocl::{Buffer, Element, Queue, Result};
use ferrocl_algo::{Algorithms, Expression, Philox};

ferrocl::header!(file = "examples/cell_lists/particle.h", derive = "Default");
ferrocl::kernels!(Motion, file = "examples/cell_lists/motion.cl", shared = "examples/cell_lists/particle.h");
ferrocl::kernels!(Forces, file = "examples/cell_lists/forces.cl", shared = "examples/cell_lists/particle.h");

const LEN: usize = 3000;
const STEPS: usize = 200;
const SECONDS: f32 = 0.005;

#[derive(Clone, Copy, Debug, Default, Element)]
#[repr(C)]
struct Totals {
    momentum: Float3,
    kinetic: f32,
    potential: f32,
}

struct Simulation {
    algorithms: Algorithms,
    motion: Motion,
    forces: Forces,
    particles: Buffer<Particle>,
    /// Where the particles go when they are put in order.
    spare: Buffer<Particle>,
    /// The cell of each particle, and the place that it had before the sort.
    cells: Buffer<u32>,
    origins: Buffer<u32>,
    /// The first particle of each cell, and then the number of all.
    starts: Buffer<u32>,
}

impl Simulation {
    fn new(queue: &Queue) -> Result<Self> {
        let algorithms = Algorithms::new(queue)?;
        let (random, particles) = (Buffer::<f32>::zeroed(queue, 4 * LEN)?, Buffer::zeroed(queue, LEN)?);
        algorithms.fill_uniform(&mut Philox::new(1), &random)?;
        let at_rest = Expression::new("Particle { position: side * x, species: i % 3 == 0 ? heavy : light }");
        let at_rest = at_rest.with("side", BOX).with("heavy", Species::HEAVY).with("light", Species::LIGHT);
        algorithms.map(&random.cast::<Float3>()?, &particles, at_rest)?;
        Ok(Self {
            algorithms,
            motion: Motion::build(queue.context())?,
            forces: Forces::build(queue.context())?,
            particles,
            spare: Buffer::zeroed(queue, LEN)?,
            cells: Buffer::zeroed(queue, LEN)?,
            origins: Buffer::zeroed(queue, LEN)?,
            starts: Buffer::zeroed(queue, CELLS as usize + 1)?,
        })
    }

    fn list_cells(&mut self) -> Result<()> {
        let Self { algorithms, particles, spare, cells, origins, starts, .. } = self;
        algorithms.generate(origins, "i")?;
        algorithms.sort_by_key(cells, origins)?;
        algorithms.gather(particles, origins, spare)?;
        std::mem::swap(particles, spare);
        algorithms.generate(starts, "i")?;
        algorithms.lower_bound(cells, starts, starts)
    }

    fn step(&mut self, seconds: f32) -> Result<()> {
        let queue = &self.algorithms.queue().clone();
        // SAFETY: each work-item touches only its own particle and its own cell number.
        unsafe {
            self.motion.kick(queue, LEN, &self.particles, seconds / 2.0)?;
            self.motion.drift(queue, LEN, &self.particles, &self.cells, seconds)?;
        }
        self.list_cells()?;
        // SAFETY: no start is past the particles, and of the others a work-item reads only what none writes.
        unsafe {
            self.forces.repel(queue, LEN, &self.particles, &self.starts)?;
            self.motion.kick(queue, LEN, &self.particles, seconds / 2.0).map(drop)
        }
    }

    fn totals(&self) -> Result<Totals> {
        let mass = "(x.species == heavy ? heavy_mass : light_mass)";
        let own = format!("(Totals){{{mass} * x.velocity, 0.5 * {mass} * dot(x.velocity, x.velocity), x.potential}}");
        let own = Expression::new(own)
            .with("heavy", Species::HEAVY)
            .with("light_mass", MASSES[0])
            .with("heavy_mass", MASSES[1]);
        let add = "(Totals){a.momentum + b.momentum, a.kinetic + b.kinetic, a.potential + b.potential}";
        self.algorithms.map_reduce(&self.particles, own, Totals::default(), add)
    }
}

/// The force on `own` from all the particles, with no cells.
fn force_on(own: &Particle, particles: &[Particle]) -> Float3 {
    let push = |other: &Particle| {
        let apart = own.position - other.position;
        let apart = apart - BOX * Float3((apart / BOX).map(f32::round));
        STIFFNESS * (DIAMETER - apart.length()).max(0.0) * apart.normalize()
    };
    particles.iter().map(push).sum()
}

fn main() -> Result<()> {
    let queue = Queue::open()?;
    let mut simulation = Simulation::new(&queue)?;
    // A step of no time finds the first forces.
    simulation.step(0.0)?;
    let before = simulation.totals()?;
    (0..STEPS).try_for_each(|_| simulation.step(SECONDS))?;
    let after = simulation.totals()?;
    println!("before: {before:.1?}\nafter:  {after:.1?}");

    assert!((after.kinetic + after.potential - before.potential).abs() < 0.005 * before.potential);
    assert!(after.kinetic > 0.1 * before.potential && after.momentum.length() < 0.1);
    let particles = simulation.particles.to_vec(&queue)?;
    assert!(particles.iter().step_by(100).all(|own| own.force.distance(force_on(own, &particles)) < 1e-2));
    Ok(())
}
