//! Draws a million normal numbers and describes them, with no kernel and no `unsafe`.

use ferrocl::{Buffer, Queue};
use ferrocl_algo::{Algorithms, Expression, Philox};

const LEN: usize = 1_000_000;

fn main() -> ferrocl::Result<()> {
    let queue = Queue::open()?;
    let algorithms = Algorithms::new(&queue)?;
    let heights = Buffer::<f32>::zeroed(&queue, LEN)?;
    algorithms.fill_normal(&mut Philox::new(1), &heights)?;
    algorithms.map(
        &heights,
        &heights,
        Expression::new("mean + spread * x").with("mean", 170.0f32).with("spread", 10.0f32),
    )?;

    let counts = Buffer::zeroed(&queue, 12)?;
    algorithms.histogram(&heights, &counts, "(x - 140) / 5")?;
    for (bin, count) in counts.to_vec(&queue)?.into_iter().enumerate() {
        println!("{} {}", 140 + 5 * bin, "#".repeat(count as usize / 4000));
    }

    algorithms.sort(&heights)?;
    let (mean, median) = (algorithms.sum(&heights)? / LEN as f32, heights.get(&queue, LEN / 2)?);
    println!("mean {mean:.1}, median {median:.1}, {} above 200", algorithms.count(&heights, "x > 200")?);
    assert!((mean - 170.0).abs() < 0.1 && (median - 170.0).abs() < 0.1);
    Ok(())
}
