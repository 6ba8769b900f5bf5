//! The optional features.

#[cfg(feature = "bytemuck")]
#[test]
fn vectors_are_plain_data() {
    use ferrocl::vector::{Float3, Float4, Half2};

    let quads = [Float4([1.0, 2.0, 3.0, 4.0]), Float4::splat(5.0)];
    assert_eq!(bytemuck::cast_slice::<_, f32>(&quads)[3..5], [4.0, 5.0]);
    assert_eq!(bytemuck::cast_slice::<_, Float3>(&quads), [Float3([1.0, 2.0, 3.0]), Float3::splat(5.0)]);
    assert_eq!(bytemuck::cast::<_, [ferrocl::Half; 2]>(Half2::splat(ferrocl::Half::ONE)), [ferrocl::Half::ONE; 2]);
}

#[cfg(feature = "ndarray")]
#[test]
fn arrays_cross_in_their_logical_order() {
    use ferrocl::Buffer;
    use ndarray::{Array2, array, s};

    use crate::support::*;

    let (queue, matrix) = (queue(), array![[1, 2, 3], [4, 5, 6]]);
    let buffer = Buffer::from_array(&queue, &matrix.t()).unwrap();
    assert_eq!(buffer.to_vec(&queue).unwrap(), [1, 4, 2, 5, 3, 6]);
    assert_eq!(buffer.to_array(&queue, (3, 2)).unwrap(), matrix.t());
    buffer.write_array(&queue, &matrix).unwrap();
    buffer.map_mut(&queue).unwrap().as_array_view_mut((2, 3)).unwrap().column_mut(1).fill(9);
    assert_eq!(buffer.map(&queue).unwrap().as_array_view([2, 3]).unwrap(), array![[1, 9, 3], [4, 9, 6]]);
    let mut wide = Array2::zeros((2, 5));
    buffer.read_array(&queue, &mut wide.slice_mut(s![.., ..;2])).unwrap();
    assert_eq!(wide, array![[1, 0, 9, 0, 3], [4, 0, 9, 0, 6]]);
    assert_refused(buffer.to_array(&queue, (2, 2)), "has 6 elements, and must have 4");
    assert_refused(buffer.read_array(&queue, &mut wide), "has 10 elements, and must have 6");
}

#[cfg(feature = "num-complex")]
#[test]
fn complex_numbers_are_structs_that_cast_to_vectors() {
    use ferrocl::vector::{Float2, Float4};
    use ferrocl::{Buffer, Element};
    use num_complex::Complex32;

    /// A `float2` would start at the eighth byte, in a struct of the same size.
    #[derive(Clone, Copy, Element)]
    #[repr(C)]
    struct Wave {
        weight: f32,
        phase: Complex32,
        rest: Float4,
    }
    ferrocl::kernels!(
        Waves,
        source = "kernel void weigh(Wave wave, global Complex32 *z, global float2 *v) {
            z[0] = (Complex32){wave.phase.re * wave.weight, wave.phase.im};
            v[1] = v[1].yx;
        }"
    );

    let (queue, phase) = (crate::support::queue(), Complex32::new(1.0, 2.0));
    let (numbers, waves) = (Buffer::from_slice(&queue, &[phase; 2]).unwrap(), Waves::build(queue.context()).unwrap());
    let wave = Wave { weight: 3.0, phase, rest: Float4::default() };
    // SAFETY: one work-item uses the two elements.
    unsafe { waves.weigh(&queue, 1, wave, &numbers, &numbers.cast().unwrap()) }.unwrap();
    assert_eq!(numbers.to_vec(&queue).unwrap(), [Complex32::new(3.0, 2.0), Float2([2.0, 1.0]).into()]);
    assert_eq!(Float2::from(phase), Float2([1.0, 2.0]));
}
