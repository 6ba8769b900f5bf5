use ferrocl::pixel::{R, Rgba, Unorm8};
use ferrocl::vector::{Float3, Float4};
use ferrocl::{Addressing, Buffer, Code, Coordinates, Element, Filtering, Image2d, Image3d, Pitch, Sampler, Svm};

use crate::support::*;

#[test]
fn slices_share_their_buffer() {
    let queue = queue();
    let buffer = Buffer::<i16>::zeroed(&queue, 8).unwrap();
    let (front, back) = (buffer.slice(1..4).unwrap(), buffer.slice(4..).unwrap().slice(1..=3).unwrap());
    front.write(&queue, &[1, 2, 3]).unwrap();
    back.copy_from(&queue, &front).unwrap();
    front.slice(1..).unwrap().fill(&queue, 9).unwrap();
    back.map_mut(&queue).unwrap()[2] += 4;
    assert_eq!(buffer.to_vec(&queue).unwrap(), [0, 1, 9, 9, 0, 1, 2, 7]);
    assert_refused(front.slice(..4), "not within");
    assert_refused(front.get(&queue, usize::MAX), "not within");
    assert_refused(front.write(&queue, &[1]), "has 1 elements, and must have 3");
    let overlap = front.copy_from(&queue, &buffer.slice(..3).unwrap());
    assert_eq!(overlap.unwrap_err().code(), Some(Code::MEM_COPY_OVERLAP));
}

#[test]
fn empty_memory_works() {
    let queue = queue();
    let empty = Buffer::<Float3>::from_slice(&queue, &[]).unwrap();
    empty.fill(&queue, Float3::default()).unwrap().wait().unwrap();
    empty.copy_from(&queue, &Buffer::zeroed(&queue, 0).unwrap()).unwrap().wait().unwrap();
    assert_eq!(empty.read_async(&queue, Vec::new()).unwrap().wait().unwrap(), []);
    assert!(empty.map_mut(&queue).unwrap().is_empty() && empty.to_vec(&queue).unwrap().is_empty());
    assert!(Svm::<u8>::zeroed(&queue, 0).unwrap().map(&queue).unwrap().is_empty());
}

#[test]
fn huge_memory_is_an_error() {
    let queue = queue();
    assert_refused(Buffer::<u64>::zeroed(&queue, usize::MAX), "do not fit");
    assert_refused(Buffer::<u8>::zeroed(&queue, 1 << 60), "largest allocation");
    assert!(Image2d::<Rgba<f32>>::zeroed(&queue, [1 << 40; 2]).is_err());
}

#[test]
fn fills_with_elements_of_any_size() {
    #[derive(Clone, Copy, Debug, PartialEq, Element)]
    #[repr(C)]
    struct Triple([u8; 3]);
    let queue = queue();
    let buffer = Buffer::zeroed(&queue, 12).unwrap();
    buffer.slice(1..).unwrap().fill(&queue, Triple([1, 2, 3])).unwrap();
    assert_eq!(buffer.to_vec(&queue).unwrap(), [&[Triple([0; 3])][..], &[Triple([1, 2, 3]); 11]].concat());
}

#[test]
fn shared_memory_has_one_address() {
    let queue = queue();
    let memory = Svm::from_slice(&queue, &[0u64, 0]).unwrap();
    let locate = kernel(&queue, "kernel void locate(global ulong *x) { x[1] = (ulong)x; }");
    // SAFETY: one work-item writes the second of two elements.
    unsafe { locate.launch(&queue, 1, &[&memory]) }.unwrap();
    assert_eq!(*memory.map(&queue).unwrap(), [0, memory.as_ptr().addr() as u64]);
}

#[test]
fn images_follow_pitches() {
    let queue = queue();
    let (data, pitch) = (Vec::from_iter(0..14u32), Pitch { row: 3, slice: 9 });
    let volume = Image3d::<R<u32>>::from_pitched(&queue, [2, 2, 2], &data, pitch).unwrap();
    let copy = Image3d::zeroed(&queue, volume.size()).unwrap();
    copy.copy_from(&queue, &volume).unwrap();
    assert_eq!(copy.to_vec(&queue).unwrap(), [0, 1, 3, 4, 9, 10, 12, 13]);
    let mut spaced = [99; 11];
    copy.read_pitched(&queue, &mut spaced, Pitch::rows(3)).unwrap();
    assert_eq!(spaced, [0, 1, 99, 3, 4, 99, 9, 10, 99, 12, 13]);
    assert_refused(volume.write_pitched(&queue, &data[..13], pitch), "has 13 elements, and must have 14");
    assert_refused(volume.write_pitched(&queue, &data, Pitch::rows(1)), "span rows");
    assert_refused(volume.write_pitched(&queue, &data, Pitch::rows(usize::MAX)), "must have");
    assert!(
        Image2d::<ferrocl::pixel::Bgra<f32>>::zeroed(&queue, [1, 1])
            .is_err_and(|it| it.to_string().contains("Bgra<f32>"))
    );
}

#[test]
fn samplers_blend_pixels() {
    let queue = queue();
    let image = Image2d::<Rgba<Unorm8>>::from_slice(&queue, [2, 1], &[0, 255, 0, 255, 255, 255, 0, 0]).unwrap();
    let sampler =
        Sampler::new(queue.context(), Coordinates::Normalized, Addressing::Repeat, Filtering::Linear).unwrap();
    let source = "kernel void f(read_only image2d_t image, sampler_t sampler, global float4 *out) {
        *out = read_imagef(image, sampler, (float2)(1.0f, 0.5f));
    }";
    let out = Buffer::<Float4>::zeroed(&queue, 1).unwrap();
    // SAFETY: one work-item writes the one element.
    unsafe { kernel(&queue, source).launch(&queue, 1, &[&image, &sampler, &out]) }.unwrap();
    assert_eq!(out.get(&queue, 0).unwrap().map(|channel| (channel * 100.0).round()), [50.0, 100.0, 0.0, 50.0]);
}

#[test]
fn casts_share_their_bytes() {
    let queue = queue();
    let floats = Buffer::from_slice(&queue, &(0..10).map(|it| it as f32).collect::<Vec<_>>()).unwrap();
    let quads = floats.slice(4..8).unwrap().cast::<Float4>().unwrap();
    assert_eq!(quads.to_vec(&queue).unwrap(), [Float4([4.0, 5.0, 6.0, 7.0])]);
    assert_eq!((quads.offset(), quads.whole().len(), quads.cast::<u8>().unwrap().whole().len()), (1, 2, 40));
    quads.cast::<u32>().unwrap().slice(1..2).unwrap().fill(&queue, 0x3f00_0000).unwrap();
    assert_eq!(floats.get(&queue, 5).unwrap(), 0.5);
    assert!(quads.overlaps(&floats) && !quads.overlaps(&floats.slice(8..).unwrap()));
    assert_refused(floats.cast::<Float4>(), "40 bytes from byte 0 are not whole elements of 16");
    assert_refused(floats.slice(1..5).unwrap().cast::<Float4>(), "from byte 4");
    let _map = quads.map(&queue).unwrap();
    assert_refused(floats.map_mut(&queue), "mapped");
}
