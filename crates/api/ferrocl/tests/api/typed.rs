use ferrocl::vector::{Float3, Long2};
use ferrocl::{Buffer, Element, Local, Null, Program, Svm};

use crate::support::*;

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Step {
    times: i8,
    by: Float3,
}

ferrocl::kernels!(Shapes, file = "tests/api/fixtures/shapes.cl", define = "CORNERS=2", option = "-cl-mad-enable");

#[test]
fn structs_cross_in_both_directions() {
    let queue = queue();
    let shapes = Buffer::from_slice(&queue, &[Shape { type_: 4, corners: [Float3([1.0; 3]); 2] }]).unwrap();
    let step = Step { times: 2, by: Float3([1.0, 2.0, 3.0]) };
    // SAFETY: one work-item changes the one shape.
    unsafe { Shapes::build(queue.context()).unwrap().move_(&queue, 1, &shapes, step, Local::new(1)) }.unwrap();
    assert_eq!(shapes.get(&queue, 0).unwrap(), Shape { type_: 5, corners: [Float3([3.0, 5.0, 7.0]); 2] });
}

#[test]
fn macros_make_kernels_that_take_any_pointer() {
    let queue = queue();
    let (kernels, longs) = (Shapes::build(queue.context()).unwrap(), Svm::zeroed(&queue, 2).unwrap());
    // SAFETY: each work-item writes its own element, if there is one.
    unsafe {
        kernels.fill_uchar(&queue, 1, &Null, 1).unwrap();
        kernels.fill_long2(&queue, 2, &longs, Long2([-1, 1])).unwrap();
    }
    assert_eq!(*longs.map(&queue).unwrap(), [Long2([-1, 1]); 2]);
    assert_eq!(kernels.kernel("move").unwrap().parameters().unwrap()[2].name, "room");
}

#[test]
fn signatures_are_checked_against_the_driver() {
    ferrocl::kernels!(Other, source = "kernel void add(global int *x, float by) {}");
    let program = Program::build(queue().context(), ADD).unwrap();
    assert_refused(Other::from_program(&program), "argument 1 (`by`) of kernel `add`");
}

mod fluid {
    ferrocl::header!(pub, file = "tests/api/fixtures/fluid.h", derive = "Default");
    ferrocl::kernels!(pub Pouring, file = "tests/api/fixtures/pour.cl", shared = "tests/api/fixtures/fluid.h");
    ferrocl::kernels!(pub Flowing, file = "tests/api/fixtures/flow.cl", shared = "tests/api/fixtures/fluid.h");
}

#[test]
fn two_sources_share_the_types_of_a_header() {
    use fluid::*;

    let queue = queue();
    let (pouring, flowing) = (Pouring::build(queue.context()).unwrap(), Flowing::build(queue.context()).unwrap());
    let drops = Buffer::from_slice(&queue, &[Drop { matter: Matter::SAND, ..Drop::default() }; 2]).unwrap();
    // SAFETY: each work-item touches its own drop.
    unsafe {
        pouring.pour(&queue, 1, &drops, Matter::OIL, Pouring::FAR).unwrap();
        flowing.flow(&queue, 2, &drops, Matter::WATER | Matter::OIL).unwrap();
    }
    let moved = Drop { place: 100.0 + STEPS as f32 * DRIFT, matter: Matter::OIL };
    assert_eq!(drops.to_vec(&queue).unwrap(), [moved, Drop { matter: Matter::SAND, ..Drop::default() }]);
    assert_eq!(format!("{:?}", [Matter::OIL, Matter(9)]), "[OIL, Matter(9)]");
}

#[test]
fn a_struct_of_ones_own_stands_for_that_of_a_header() {
    use fluid::Matter;

    #[derive(Clone, Copy, Element)]
    #[repr(C)]
    struct Drop {
        place: ferrocl::vector::Float2,
        matter: Matter,
    }
    ferrocl::kernels!(Pouring, file = "tests/api/fixtures/pour.cl", shared = "tests/api/fixtures/fluid.h");

    let queue = queue();
    let drops = Buffer::<Drop>::zeroed(&queue, 1).unwrap();
    // SAFETY: one work-item writes the one drop.
    unsafe { Pouring::build(queue.context()).unwrap().pour(&queue, 1, &drops, Matter::SAND, Pouring::NEAR) }.unwrap();
    assert_eq!(drops.get(&queue, 0).unwrap().matter, Matter::SAND);
}
