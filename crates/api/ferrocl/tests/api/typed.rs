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
