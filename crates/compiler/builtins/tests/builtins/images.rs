//! Reads and writes of images, in every format, shape and sampling mode.

use std::array;

use ferrocl::sys::*;
use ferrocl::{Addressing, Coordinates, Filtering, Sampler};

use crate::launch::{LARGE, QUEUE, buffer, kernel, results};
use crate::raw::{Memory, formats_of_2d_images};
use crate::texel::Format;

fn format(image_channel_order: u32, image_channel_data_type: u32) -> Format {
    Format(cl_image_format { image_channel_order, image_channel_data_type })
}

fn random_bytes(length: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(length as u64);
    (0..length).map(|_| random.u8(..)).collect()
}

fn is_close(result: &[f64], expected: [f64; 4], tolerance: f64) -> bool {
    let agree = |(&a, b): (&f64, f64)| a == b || (a - b).abs() <= tolerance || (a.is_nan() && b.is_nan());
    result.iter().zip(expected).all(agree)
}

/// A kernel's first launches get versions made for their formats, and the later ones a version for any.
#[test]
fn every_format_is_read_and_written() {
    const SIZE: [usize; 3] = [37, 3, 1];
    let formats: Vec<_> = formats_of_2d_images().into_iter().map(Format).collect();
    assert!(formats.len() > 80);
    for suffix in ["f", "i", "ui"] {
        let kernel = kernel(&format!(
            "kernel void test(global double4 *out, read_only image2d_t from, write_only image2d_t to) {{
                int2 at = (int2)(get_global_id(0), get_global_id(1));
                out[get_global_linear_id()] = convert_double4(read_image{suffix}(from, at));
                write_image{suffix}(to, at, read_image{suffix}(from, at));
            }}"
        ));
        for &format in formats.iter().filter(|it| it.suffix() == suffix && it.0.image_channel_order != CL_DEPTH) {
            let target = if format.is_srgb() { self::format(CL_RGBA, CL_FLOAT) } else { format };
            let (count, name) = (SIZE[0] * SIZE[1], format!("{:x?}", format.0));
            let texels = random_bytes(count * format.bytes());
            let from = Memory::image(CL_MEM_OBJECT_IMAGE2D, format.0, SIZE, &texels);
            let to = Memory::image(CL_MEM_OBJECT_IMAGE2D, target.0, SIZE, &vec![0; count * target.bytes()]);
            let read: Vec<f64> = results(&kernel, SIZE, 4 * count, &[&from.argument(), &to.argument()]);
            let written = to.texels(SIZE, target.bytes());
            let tolerance = if format.is_srgb() { 1e-5 } else { 1.2e-7 };
            for (at, texel) in texels.chunks(format.bytes()).enumerate() {
                let (expected, copy) =
                    (format.colour(texel), target.colour(&written[at * target.bytes()..][..target.bytes()]));
                assert!(
                    is_close(&read[4 * at..], expected, tolerance),
                    "{name} reads {texel:?} as {:?}",
                    &read[4 * at..][..4]
                );
                assert!(is_close(&copy, expected, tolerance), "{name} writes {expected:?} as {copy:?}");
            }
        }
    }
}

#[test]
fn writes_round_and_saturate() {
    let written = |ty, call: &str| {
        let format = format(CL_RGBA, ty);
        let image = Memory::image(CL_MEM_OBJECT_IMAGE1D, format.0, [1; 3], &[0; 16]);
        let source = format!("kernel void test(global int *out, write_only image1d_t image) {{ {call}; }}");
        results::<i32>(&kernel(&source), 1, 1, &[&image.argument()]);
        image.texels([1; 3], format.bytes())
    };
    assert_eq!(written(CL_UNORM_INT8, "write_imagef(image, 0, (float4)(-1, 0.5f, NAN, 7))"), [0, 128, 0, 255]);
    assert_eq!(written(CL_SNORM_INT8, "write_imageh(image, 0, (half4)(-2, 0.25f, NAN, 7))"), [129, 32, 0, 127]);
    assert_eq!(written(CL_SIGNED_INT8, "write_imagei(image, 0, (int4)(-200, -5, 5, 200))"), [128, 251, 5, 127]);
    assert_eq!(written(CL_UNSIGNED_INT8, "write_imageui(image, 0, (uint4)(0, 255, 256, -1))"), [0, 255, 255, 255]);
}

/// The texels along one axis that a coordinate takes in, with their weights. `None` lies in the border.
fn taps(coordinate: f64, size: usize, addressing: Addressing, filtering: Filtering) -> Vec<(Option<usize>, f64)> {
    let (size, start) = (size as i64, coordinate - 0.5);
    let place = |index: i64| match addressing {
        Addressing::Clamp => Some(index).filter(|index| (0..size).contains(index)),
        Addressing::Repeat => Some(index.rem_euclid(size)),
        Addressing::MirroredRepeat => Some(index.rem_euclid(2 * size).min((-1 - index).rem_euclid(2 * size))),
        _ => Some(index.clamp(0, size - 1)),
    };
    let weighted = match filtering {
        Filtering::Nearest => vec![(coordinate.floor(), 1.0)],
        Filtering::Linear => {
            vec![(start.floor(), 1.0 - start.rem_euclid(1.0)), (start.floor() + 1.0, start.rem_euclid(1.0))]
        }
    };
    weighted.into_iter().map(|(index, weight)| (place(index as i64).map(|index| index as usize), weight)).collect()
}

/// Samples at the places `in_texels`, which keep clear of the edges of texels.
fn check_sampling(name: &str, kind: u32, size: [usize; 3], format: Format, items: usize) {
    use Addressing::{Clamp, ClampToEdge, MirroredRepeat, Repeat};
    const PLACES: usize = 300;
    let axes = usize::from(name.as_bytes()[0] - b'0');
    let layer_axis = name.ends_with("array").then_some(axes);
    let components = ["x", "xy", "xyzw"][axes - usize::from(layer_axis.is_none())];
    let kernel = kernel(&format!(
        "kernel void test(global float4 *out, read_only image{name}_t image, sampler_t sampler, global float4 *at) {{
            out[get_global_id(0)] = read_imagef(image, sampler, at[get_global_id(0) % {PLACES}].{components});
        }}"
    ));
    let texels: Vec<_> = random_bytes(size.iter().product::<usize>() * format.bytes());
    // Floating-point channels stay between -2 and 2.
    let is_floating = [CL_FLOAT, CL_HALF_FLOAT].contains(&format.0.image_channel_data_type);
    let texels: Vec<_> = texels.into_iter().map(|byte| if is_floating { byte & 0x83 | 0x3c } else { byte }).collect();
    let image = Memory::image(kind, format.0, size, &texels);
    let mut random = fastrand::Rng::with_seed(1);
    let mut place = |axis: usize| (f64::from(random.i32(-8 * size[axis] as i32..16 * size[axis] as i32)) + 0.5) / 8.0;
    let in_texels: Vec<[f64; 3]> = (0..PLACES).map(|_| array::from_fn(&mut place)).collect();

    let normalized = [ClampToEdge, Clamp, Repeat, MirroredRepeat].map(|mode| (Coordinates::Normalized, mode));
    for (unit, addressing) in normalized.into_iter().chain([ClampToEdge, Clamp].map(|mode| (Coordinates::Pixels, mode)))
    {
        let scale = |axis| if unit == Coordinates::Normalized && axis < axes { size[axis] as f64 } else { 1.0 };
        let at = in_texels.iter().flat_map(|place| [0, 1, 2, 0].map(|axis| (place[axis] / scale(axis)) as f32));
        let at = buffer(&at.collect::<Vec<_>>());
        for filtering in [Filtering::Linear, Filtering::Nearest] {
            let sampler = Sampler::new(QUEUE.context(), unit, addressing, filtering).unwrap();
            let read: Vec<f32> = results(&kernel, items, 4 * items, &[&image.argument(), &sampler, &at.untyped()]);
            for (place, read) in in_texels.iter().zip(read.chunks(4)) {
                let [xs, ys, zs] = array::from_fn(|axis| match axis {
                    _ if axis < axes => taps(place[axis], size[axis], addressing, filtering),
                    _ => taps(place[axis] + 0.5, size[axis], ClampToEdge, Filtering::Nearest),
                });
                let mut expected = [0.0; 4];
                for (&(x, a), &(y, b), &(z, c)) in triples(&xs, &ys, &zs) {
                    let start = x.zip(y).zip(z).map(|((x, y), z)| ((z * size[1] + y) * size[0] + x) * format.bytes());
                    let colour = format.colour(start.map_or(&[], |start| &texels[start..][..format.bytes()]));
                    expected = array::from_fn(|component| expected[component] + a * b * c * colour[component]);
                }
                let read: Vec<_> = read.iter().copied().map(f64::from).collect();
                assert!(
                    is_close(&read, expected, 2e-5),
                    "{name} {unit:?} {addressing:?} {filtering:?} at {place:?} is {read:?}, not {expected:?}"
                );
            }
        }
    }
}

fn triples<'a, T>(xs: &'a [T], ys: &'a [T], zs: &'a [T]) -> impl Iterator<Item = (&'a T, &'a T, &'a T)> {
    xs.iter().flat_map(move |x| ys.iter().flat_map(move |y| zs.iter().map(move |z| (x, y, z))))
}

#[test]
fn lines_are_sampled() {
    check_sampling("1d", CL_MEM_OBJECT_IMAGE1D, [1, 1, 1], format(CL_RGBA, CL_UNORM_INT8), 300);
    check_sampling("1d_array", CL_MEM_OBJECT_IMAGE1D_ARRAY, [9, 4, 1], format(CL_R, CL_UNORM_INT8), 300);
}

#[test]
fn planes_are_sampled() {
    check_sampling("2d", CL_MEM_OBJECT_IMAGE2D, [11, 6, 1], format(CL_BGRA, CL_UNORM_INT8), LARGE);
    check_sampling("2d_array", CL_MEM_OBJECT_IMAGE2D_ARRAY, [2, 5, 3], format(CL_RGBA, CL_FLOAT), 300);
}

#[test]
fn volumes_are_sampled() {
    check_sampling("3d", CL_MEM_OBJECT_IMAGE3D, [7, 3, 4], format(CL_RG, CL_HALF_FLOAT), 300);
}

#[test]
fn depth_images_are_updated_in_place_and_describe_themselves() {
    let source = "kernel void test(global int *out, read_write image2d_array_depth_t image) {
        int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
        write_imagef(image, at, read_imagef(image, at) + 1);
        atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
        write_imagef(image, at, read_imagef(image, at) * 2);
        if (get_global_linear_id() == 0)
            vstore4((int4)(get_image_dim(image), get_image_array_size(image), get_image_channel_order(image)), 0, out);
    }";
    let size = [21, 2, 3];
    let depths = |depth: fn(f32) -> f32| (0..126_u8).flat_map(|at| depth(at.into()).to_ne_bytes()).collect::<Vec<_>>();
    let image = Memory::image(CL_MEM_OBJECT_IMAGE2D_ARRAY, format(CL_DEPTH, CL_FLOAT).0, size, &depths(|at| at));
    assert_eq!(results::<u32>(&kernel(source), size, 4, &[&image.argument()]), [21, 2, 3, CL_DEPTH]);
    assert_eq!(image.texels(size, 4), depths(|at| (at + 1.0) * 2.0));
}
