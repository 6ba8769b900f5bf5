//! The functions of `cl_intel_subgroups` and its kin.

use ferrocl::WorkSize;
use ferrocl::sys::*;

use crate::launch::{both_tiers, buffer, kernel, results};
use crate::raw::Memory;

const SIZE: usize = 8;
const REQUIRED: &str = "__attribute__((intel_reqd_sub_group_size(8)))";

#[test]
fn shuffles_reach_into_a_second_value() {
    let source = format!(
        "{REQUIRED} kernel void test(global int4 *out) {{
            int x = get_global_id(0);
            out[x] = (int4)(
                intel_sub_group_shuffle_down((short3)x, (short3)(x + 8), x % 9).z,
                intel_sub_group_shuffle_up((double2)x - 8, (double2)x, x % 9).y,
                intel_sub_group_shuffle((uchar16)x, 7 - x % 8).sf,
                intel_sub_group_scan_inclusive_add((char)-1) + intel_sub_group_broadcast((ushort2)(x % 8), 5).y);
        }}"
    );
    for (items, size) in both_tiers(4 * SIZE) {
        let output: Vec<i32> = results(&kernel(&source), size, 4 * items, &[]);
        for (x, row) in (0..).zip(output.chunks(4)) {
            assert_eq!(row, [(x + x % 9) as i16 as i32, x - x % 9, (x ^ 7) & 0xff, 4 - x % 8], "{x}");
        }
    }
}

#[test]
fn blocks_interleave_the_work_items() {
    for (ty, suffix, lanes) in [("uint", "", 4), ("uchar", "_uc", 16), ("ushort", "_us", 2), ("ulong", "_ul", 8)] {
        let source = format!(
            "{REQUIRED} kernel void test(global uint *out, global ulong *words) {{
                global {ty} *scratch = (global {ty} *)words;
                local {ty} tile[{SIZE} * {lanes}];
                size_t first = get_group_id(0) * {SIZE} * {lanes}, own = get_local_id(0) * {lanes};
                for (int i = 0; i < {lanes}; i++) scratch[first + own + i] = own + i;
                barrier(CLK_GLOBAL_MEM_FENCE);
                {ty}{lanes} data = intel_sub_group_block_read{suffix}{lanes}(scratch + first);
                intel_sub_group_block_write{suffix}{lanes}(tile, data + ({ty})1);
                barrier(CLK_LOCAL_MEM_FENCE);
                for (int i = 0; i < {lanes}; i++) out[first + own + i] = data[i] << 8 | tile[own + i];
            }}"
        );
        let (items, block) = (3 * SIZE, SIZE * lanes);
        let scratch = buffer(&vec![0_u64; items * lanes]);
        let output: Vec<u32> =
            results(&kernel(&source), WorkSize::new(items).with_local(SIZE), items * lanes, &[&scratch]);
        let expected = |at: usize| ((at / lanes + at % lanes * SIZE) << 8 | (at + 1)) as u32;
        assert!(output.into_iter().eq((0..items * lanes).map(|at| expected(at % block))), "{ty}");
    }
}

#[test]
fn a_short_row_is_a_sub_group_where_a_kernel_shuffles() {
    let source = "__attribute__((reqd_work_group_size(16, 2, 1))) kernel void test(global uint *out) {
        out[get_local_linear_id()] = intel_sub_group_shuffle((uint)get_local_linear_id(), 15);
    }";
    let output: Vec<u32> = results(&kernel(source), WorkSize::new([16, 2]).with_local([16, 2]), 32, &[]);
    assert!(output.into_iter().eq((0..32).map(|item| item | 15)));
}

#[test]
fn blocks_of_an_image_count_bytes_and_stop_at_its_edges() {
    const SIDES: [usize; 3] = [6, 3, 1];
    let source = format!(
        "{REQUIRED} kernel void test(global uint2 *out, read_only image2d_t from, write_only image2d_t to) {{
            out[get_local_id(0)] = intel_sub_group_block_read2(from, (int2)(-4, 2));
            intel_sub_group_block_write_us2(to, (int2)(12, 2), intel_sub_group_block_read_us2(from, (int2)(1, 0)));
        }}"
    );
    let format = cl_image_format { image_channel_order: CL_RGBA, image_channel_data_type: CL_UNORM_INT8 };
    let bytes: Vec<u8> = (1..=72).collect();
    let [from, to] = [&bytes[..], &[0; 72]].map(|texels| Memory::image(CL_MEM_OBJECT_IMAGE2D, format, SIDES, texels));
    let size = WorkSize::new(SIZE).with_local(SIZE);
    let read: Vec<u32> = results(&kernel(&source), size, 2 * SIZE, &[&from.argument(), &to.argument()]);
    let last_row = [0, 0, 1, 2, 3, 4, 5, 5].map(|column| [u32::from_le_bytes(bytes.as_chunks().0[12 + column]); 2]);
    assert_eq!(read, last_row.concat());
    assert_eq!(to.texels(SIDES, 4), [&[0; 60], &bytes[1..13]].concat());
}
