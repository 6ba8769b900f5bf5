//! Shares a struct with a kernel in a file, and reads the result through a map.

use ferrocl::vector::Float3;
use ferrocl::{Buffer, Element, Queue, WorkSize};

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Particle {
    position: Float3,
    velocity: Float3,
}

ferrocl::kernels!(Physics, file = "examples/particles.cl");

fn main() -> ferrocl::Result<()> {
    let queue = Queue::open()?;
    let physics = Physics::build(queue.context())?;
    let particles = Buffer::<Particle>::zeroed(&queue, 1000)?;
    for (speed, particle) in particles.map_mut(&queue)?.iter_mut().enumerate() {
        particle.velocity[0] = speed as f32;
    }

    let size = WorkSize::new(particles.len()).with_local(64).rounded_up();
    for _ in 0..8 {
        // SAFETY: the kernel ignores the work-items past the count, and each of the others has its own particle.
        unsafe { physics.fall(&queue, size, &particles, particles.len() as u32, Float3([0.0, 0.0, -10.0]), 0.25) }?;
    }

    let position = particles.map(&queue)?[999].position;
    println!("after two seconds the fastest is at {:?}", position.0);
    assert_eq!(position, Float3([1998.0, 0.0, -20.0]));
    Ok(())
}
