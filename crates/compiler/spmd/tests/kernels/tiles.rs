//! Groups that load a tile with a border into local memory, in the ways that programs do.

use ferrocl::{Buffer, ProgramBuilder, WorkSize};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

/// Large enough for a first launch to get the fully optimized version.
const WIDTH: i32 = 330;
const HEIGHT: i32 = 210;

#[derive(Clone, Copy, Debug)]
enum Border {
    Clamp,
    Mirror,
    Zero,
}

impl Border {
    fn source(self) -> &'static str {
        match self {
            Self::Clamp => "in[clamp(y, 0, height - 1) * width + clamp(x, 0, width - 1)]",
            Self::Mirror => "in[mirror(y, height) * width + mirror(x, width)]",
            Self::Zero => "(x >= 0 && y >= 0 && x < width && y < height ? in[y * width + x] : 0)",
        }
    }

    fn index(self, at: i32, size: i32) -> Option<i32> {
        match self {
            Self::Clamp => Some(at.clamp(0, size - 1)),
            Self::Mirror => Some(if at >= size { 2 * size - 2 - at } else { at.abs() }),
            Self::Zero => Some(at).filter(|at| (0..size).contains(at)),
        }
    }
}

#[derive(Debug)]
struct Tile {
    element: &'static str,
    group: [i32; 2],
    radius: i32,
    padding: i32,
    border: Border,
    factor: u32,
    /// Whether work-items with nothing left to load store the last element again.
    repeats: bool,
}

fn pixel(index: i32) -> u8 {
    ((index as u32).wrapping_mul(2_654_435_761) >> 26) as u8
}

impl Tile {
    fn source(&self) -> String {
        let Self { element, group: [across, down], radius, padding, factor, .. } = self;
        let (columns, rows, items) = (across + 2 * radius, down + 2 * radius, across * down);
        let (count, load) = (columns * rows, self.border.source());
        let each = match self.repeats {
            true => format!("for (int k = 0, i; i = min(own + k, {count} - 1), k < {count}; k += {items})"),
            false => format!("for (int i = own; i < {count}; i += {items})"),
        };
        format!(
            "int mirror(int at, int size) {{ at = at < 0 ? -at : at; return at >= size ? 2 * size - 2 - at : at; }}
            kernel void test(global uint *out, global const uchar *in, int width, int height) {{
                local {element} tile[{rows}][{columns} + {padding}];
                int lx = get_local_id(0), ly = get_local_id(1), own = ly * {across} + lx;
                {each} {{
                    int x = get_group_id(0) * {across} - {radius} + i % {columns};
                    int y = get_group_id(1) * {down} - {radius} + i / {columns};
                    tile[i / {columns}][i % {columns}] = {load} * {factor};
                }}
                barrier(CLK_LOCAL_MEM_FENCE);
                uint hash = 0;
                for (int k = 0; k < 9; k++) hash = hash * 67 + (uint)tile[ly + k / 3 * {radius}][lx + k % 3 * {radius}];
                if (get_global_id(0) < width && get_global_id(1) < height)
                    out[get_global_id(1) * width + get_global_id(0)] = hash;
            }}"
        )
    }

    fn expected(&self, x: i32, y: i32) -> u32 {
        let near = |k: i32| {
            let row = self.border.index(y + (k / 3 - 1) * self.radius, HEIGHT)?;
            Some(pixel(row * WIDTH + self.border.index(x + (k % 3 - 1) * self.radius, WIDTH)?))
        };
        (0..9).fold(0_u32, |hash, k| hash.wrapping_mul(67).wrapping_add(self.factor * u32::from(near(k).unwrap_or(0))))
    }

    fn run(&self) -> Vec<u32> {
        let queue = ferrocl_testkit::queue();
        let kernel = ProgramBuilder::source(self.source()).build(queue.context()).unwrap().kernel("test").unwrap();
        let input = Buffer::from_slice(&queue, &(0..WIDTH * HEIGHT).map(pixel).collect::<Vec<_>>()).unwrap();
        let output = Buffer::<u32>::zeroed(&queue, input.len()).unwrap();
        let group = self.group.map(|side| side as usize);
        let items = [(WIDTH as usize).next_multiple_of(group[0]), (HEIGHT as usize).next_multiple_of(group[1])];
        // SAFETY: the kernel keeps its indices within the image.
        unsafe { kernel.launch(&queue, WorkSize::new(items).with_local(group), &[&output, &input, &WIDTH, &HEIGHT]) }
            .unwrap();
        output.to_vec(&queue).unwrap()
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_tile_holds_its_part_of_the_image(
        element in select(&["uchar", "short", "float", "double"]),
        group in select(&[[16, 16], [32, 8], [8, 8], [64, 2], [12, 5]]),
        (radius, padding, factor) in (1..4, 0..2, 1..4_u32),
        border in select(&[Border::Clamp, Border::Mirror, Border::Zero]),
        repeats: bool,
    ) {
        let tile = Tile { element, group, radius, padding, border, factor, repeats };
        let results = tile.run();
        let wrong = (0..WIDTH * HEIGHT).find(|&at| results[at as usize] != tile.expected(at % WIDTH, at / WIDTH));
        prop_assert_eq!(wrong, None);
    }
}
