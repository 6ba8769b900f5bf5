use ferrocl::vector::Int2;
use ferrocl_algo::Expression;

use crate::support::*;

#[test]
fn generates_maps_and_zips() {
    arrays(
        |bits| bits as i16,
        |algorithms, data| {
            let (x, y, pairs) = (upload(&data), blank::<i32>(data.len()), blank::<Int2>(data.len()));
            algorithms.generate(&y, "i * 3").unwrap();
            algorithms.map(&y, &y, Expression::new("max(x, low) - (int)i").with("low", data.len() as i32)).unwrap();
            algorithms.zip(&x, &y, &pairs, "(int2)(x / 2, -y)").unwrap();
            let y = |i: usize| (i * 3).max(data.len()) as i32 - i as i32;
            assert_same(&download(&pairs), data.iter().enumerate().map(|(i, &x)| Int2([i32::from(x) / 2, -y(i)])));
        },
    );
}

#[test]
fn filters_and_counts() {
    arrays(record, |algorithms, data| {
        let input = upload(&data);
        for limit in [0, 100, 256] {
            let condition = Expression::new("x.tag < limit && i != 1").with("limit", limit);
            let kept = data.iter().enumerate().filter(|(i, it)| i32::from(it.tag) < limit && *i != 1).map(|it| *it.1);
            assert_eq!(algorithms.count(&input, condition.clone()).unwrap(), kept.clone().count());
            assert_same(&algorithms.filter(&input, condition).unwrap().to_vec(&QUEUE).unwrap(), kept);
        }
    });
}

#[test]
fn counts_by_bin() {
    let value = |bits: u64| if bits.is_multiple_of(50) { f32::NAN } else { (bits % 24_000) as f32 / 4.0 - 3.0 };
    arrays(value, |algorithms, data| {
        for bins in [0, 7, 5000] {
            let (counts, mut expected) = (upload(&vec![9; bins]), vec![0; bins]);
            algorithms.histogram(&upload(&data), &counts, "x + 1").unwrap();
            let in_range = data.iter().map(|x| x + 1.0).filter(|bin| (0.0..bins as f32).contains(bin));
            in_range.for_each(|bin| expected[bin as usize] += 1);
            assert_same(&download(&counts), expected);
        }
    });
}

#[test]
fn the_index_is_signed() {
    for algorithms in FORMS.iter() {
        let (ramp, counts) = (blank::<f32>(100), upload(&[0_u32; 2]));
        algorithms.generate(&ramp, "i - 50").unwrap();
        assert_same(&download(&ramp), (-50..50).map(|value| value as f32));
        algorithms.map(&ramp, &ramp, "x + (i - 50) / 2").unwrap();
        assert_same(&download(&ramp), (-50..50).map(|value| (value + value / 2) as f32));
        assert_eq!(algorithms.count(&ramp, "i - 30 < 0").unwrap(), 30);
        assert_eq!(algorithms.filter(&ramp, "i - 30 < 0").unwrap().len(), 30);
        assert_eq!(algorithms.position(&ramp, "i - 30 > 0").unwrap(), Some(31));
        assert_eq!(algorithms.count(&ramp, "(ulong)i - 30 < 1000").unwrap(), 70);
        algorithms.histogram(&ramp, &counts, "i - 30 < 0").unwrap();
        assert_eq!(download(&counts), [70, 30]);
    }
}
