use ferrocl::{Buffer, Queue};

ferrocl::kernels!(
    Blas,
    source = "kernel void saxpy(float a, global const float *x, global float *y) {
        size_t i = get_global_id(0);
        y[i] += a * x[i];
    }"
);

fn main() -> ferrocl::Result<()> {
    let queue = Queue::open()?;
    let blas = Blas::build(queue.context())?;
    let x = Buffer::from_slice(&queue, &[1.0, 2.0, 3.0])?;
    let y = Buffer::from_slice(&queue, &[10.0, 20.0, 30.0])?;
    // SAFETY: each work-item touches only its own elements.
    unsafe { blas.saxpy(&queue, y.len(), 2.0, &x, &y) }?;
    assert_eq!(y.to_vec(&queue)?, [12.0, 24.0, 36.0]);
    Ok(())
}
