use ferrocl_algo::Philox;

use crate::support::*;

fn words(mut generator: Philox, len: usize) -> Vec<u32> {
    let output = blank(len);
    FORMS[0].fill_uniform(&mut generator, &output).unwrap();
    download(&output)
}

fn philox(Philox { seed, stream, position }: Philox) -> [u32; 4] {
    let halves = |value: u64| [value as u32, (value >> 32) as u32];
    let ([mut a, mut b], [mut c, mut d], mut key) = (halves(position), halves(stream), halves(seed));
    for _ in 0..10 {
        let (first, second) = (halves(0xd251_1f53 * u64::from(a)), halves(0xcd9e_8d57 * u64::from(c)));
        [a, b, c, d] = [second[1] ^ b ^ key[0], second[0], first[1] ^ d ^ key[1], first[0]];
        key = [key[0].wrapping_add(0x9e37_79b9), key[1].wrapping_add(0xbb67_ae85)];
    }
    [a, b, c, d]
}

#[test]
fn gives_the_published_answers() {
    assert_eq!(words(Philox::new(0), 4), [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]);
    let ones = Philox { seed: u64::MAX, stream: u64::MAX, position: u64::MAX };
    assert_eq!(words(ones, 4), [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd]);
}

#[test]
fn every_type_follows_the_sequence() {
    let cases = [(0, 0), (1, 1), (5, u64::MAX)];
    check(&cases, (0..3000usize, 0..u64::MAX), |algorithms, (len, seed)| {
        let mut generator = Philox { seed, stream: !seed, position: u64::from(u32::MAX) - 2 };
        let sequence = |from: Philox| (from.position..).flat_map(move |position| philox(Philox { position, ..from }));
        let (floats, longs, first) = (blank::<f32>(len), blank::<i64>(len), generator);
        algorithms.fill_uniform(&mut generator, &floats).unwrap();
        assert_same(&download(&floats), sequence(first).take(len).map(|word| (word >> 8) as f32 / 16_777_216.0));
        assert_eq!(generator.position - first.position, len.div_ceil(4) as u64);
        let words: Vec<_> = sequence(generator).take(2 * len).map(i64::from).collect();
        algorithms.fill_uniform(&mut generator, &longs).unwrap();
        assert_same(&download(&longs), words.chunks(2).map(|pair| pair[1] << 32 | pair[0]));
    });
}

#[test]
fn normal_numbers_have_the_right_moments() {
    let output = blank::<f64>(100_001);
    FORMS[0].fill_normal(&mut Philox::new(7), &output).unwrap();
    let samples = download(&output);
    for (power, expected, tolerance) in [(1, 0.0, 0.01), (2, 1.0, 0.02), (3, 0.0, 0.05), (4, 3.0, 0.12)] {
        let moment = samples.iter().map(|x| x.powi(power)).sum::<f64>() / samples.len() as f64;
        assert!((moment - expected).abs() < tolerance, "moment {power} is {moment}");
    }
}
