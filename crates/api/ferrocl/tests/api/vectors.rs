use ferrocl::vector::{Double2, Float3, Half2, Int4, UChar8};
use ferrocl::{Buffer, Half};

use crate::support::*;

#[test]
fn arithmetic_agrees_with_a_kernel() {
    let source = "kernel void f(global float3 *v, global int4 *n) {
        v[2] = cross(v[0], -v[1]) + 2 * fmin(v[0], v[1]) / 4 - dot(v[0], v[1]) * (1 - v[0]);
        n[2] = (n[0] / n[1] - n[0] % 3) * max(n[0], n[1]) ^ (~n[0] & 12 | n[1] << 2) >> 1;
    }";
    let (a, b) = (Float3([1.0, -2.0, 3.5]), Float3([4.0, 5.0, -6.0]));
    let (m, n) = (Int4([7, -8, 9, 100]), Int4([2, 3, -4, 1]));
    let queue = queue();
    let (floats, integers) = (Buffer::from_slice(&queue, &[a, b, a]), Buffer::from_slice(&queue, &[m, n, m]));
    let (floats, integers) = (floats.unwrap(), integers.unwrap());
    // SAFETY: one work-item uses the three elements of each.
    unsafe { kernel(&queue, source).launch(&queue, 1, &[&floats, &integers]) }.unwrap();
    assert_eq!(floats.get(&queue, 2).unwrap(), a.cross(-b) + 2.0 * a.min(b) / 4.0 - a.dot(b) * (1.0 - a));
    assert_eq!(integers.get(&queue, 2).unwrap(), ((m / n - m % 3) * m.max(n)) ^ (((!m & 12) | (n << 2)) >> 1));
}

#[test]
fn vectors_assign_sum_and_measure() {
    let mut v = Double2::splat(1.0);
    v += Double2([2.0, 3.0]);
    assert_eq!((v.x(), v.y(), v.length(), v.distance(-v)), (3.0, 4.0, 5.0, 10.0));
    assert_eq!((v.normalize(), (v * 0.0).normalize()), (Double2([0.6, 0.8]), Double2::default()));
    v /= 2.0;
    assert_eq!([v; 4].into_iter().sum::<Double2>(), Double2([6.0, 8.0]));
    assert_eq!(UChar8::splat(3).dot(UChar8::splat(2)), 48);
    assert_eq!((-Half2::splat(Half::ONE) + Half::ONE).y(), Half::ZERO);
}
