//! An optimization applies where it is proved safe, and nowhere else.

use ferrocl_abi::code::{Code, Facts, Tier, Version};
use ferrocl_abi::optimization::Optimization;

use crate::support::{avx2_code, cpu_needs};

fn code(before: &str, body: &str, tier: Tier) -> Code {
    let source = format!(
        "{before}
        kernel void k(global int *p, global int *q, ulong address, int n) {{
            int i = get_global_id(0);
            volatile global int *v = p + q[0];
            {body}
        }}"
    );
    let values = vec![(2, 0x7000_0000_u64.to_le_bytes().to_vec().into())];
    avx2_code(
        &source,
        Version {
            tier,
            facts: Facts { narrow: true, disjoint: true, values, ..Facts::default() },
            ..Version::default()
        },
    )
}

fn applies(optimization: Optimization, body: &str) -> bool {
    code("", body, Tier::Full).optimizations.contains(&optimization)
}

#[test]
fn buffers_are_disjoint_only_if_every_pointer_is_traced() {
    for body in ["(i & 1 ? p : q)[i] = 1;", "p[i] = q[((ulong)p & 15) + (p + i - p)];"] {
        assert!(applies(Optimization::DisjointBuffers, body), "{body}");
    }
    for pointer in ["(global int *)address", "(global int *)0 + n", "*(global int *global *)q", "p + (q - p)"] {
        assert!(!applies(Optimization::DisjointBuffers, &format!("({pointer})[i] = p[i];")), "{pointer}");
    }
}

#[test]
fn a_maximum_stays_a_write_where_a_fence_may_order_it() {
    assert!(applies(Optimization::TestedAtomics, "atomic_max(p + q[i], n);"));
    assert!(!applies(Optimization::TestedAtomics, "q[i] = 1; mem_fence(CLK_GLOBAL_MEM_FENCE); atomic_max(p, n);"));
}

#[test]
fn loops_that_end_by_themselves_do_not_yield() {
    let add = "int old; do old = *v; while (atomic_cmpxchg(v, old, as_int(as_float(old) + 1)) != old);";
    let loops = [
        add,
        "int old = *v, seen; while ((seen = atomic_cmpxchg(v, old, old * 3)) != old) old = seen;",
        "int old = 0; while (!atomic_compare_exchange_weak((atomic_int *)v, &old, old * 3)) {}",
        "int old; do old = *v; while (old < i && atomic_cmpxchg(v, old, i) != old);",
        "union { int bits; float real; } old, new;
        do { old.real = *(volatile global float *)v; new.real = old.real + i; }
        while (atomic_cmpxchg(v, old.bits, new.bits) != old.bits);",
        "volatile global float *f = (volatile global float *)v; float x = i;
        while ((x = atomic_xchg(f, atomic_xchg(f, 0.0f) + x)) != 0.0f) {}",
        "volatile global float *f = (volatile global float *)v; float old, new = atomic_xchg(f, 0.0f) + i;
        while ((old = atomic_xchg(f, new)) != 0.0f) new = atomic_xchg(f, 0.0f) + old;",
        "int job; while ((job = atomic_inc(p)) < n) q[job]++;",
        "for (int job = atomic_inc(p); job < n; job = atomic_inc(p)) q[job]++;",
        "for (int e = q[i]; e < q[i + 1]; e++) if (!atomic_xchg(p + e, 1)) q[atomic_inc(p)] = e;",
        "for (int j = i; j < n; j += get_global_size(0)) if (v[j]) break;",
        "for (int s = 16; s > 0; s >>= 1) v[i] += v[i + s];",
        "while (*v) barrier(CLK_GLOBAL_MEM_FENCE);",
        &format!("for (float weight = i; weight > 1; weight *= q[i] * 0.1f) {{ {add} }}"),
    ];
    for (body, tier) in loops.into_iter().flat_map(|body| [(body, Tier::Quick), (body, Tier::Full)]) {
        assert!(!code("", body, tier).optimizations.contains(&Optimization::Yields), "{tier:?}: {body}");
    }
}

#[test]
fn loops_that_only_look_like_those_do() {
    for body in [
        "int old; do old = *v & ~1; while (atomic_cmpxchg(v, old, old | 1) != old);",
        "int old; do old = *v; while (old & 1 || atomic_cmpxchg(v, old, old + 1) != old);",
        "int old = 0, seen; while ((seen = atomic_cmpxchg(v, old, old + 1)) != old) if (!(seen & 1)) old = seen;",
        "while (atomic_xchg(v, 1) != 0) {}",
        "while (atomic_inc(v) >= n) atomic_dec(v);",
        "for (int j = 0; j < n; j++) if (v[j] == 0) j--;",
    ] {
        assert!(applies(Optimization::Yields, body), "{body}");
    }
}

#[test]
fn code_grows_with_the_number_of_waits_and_no_faster() {
    let size = |locks: usize| {
        let lock =
            |place| format!("if (q[i] >> {place} & 1) {{ while (atomic_xchg(v + {place}, 1)); v[{place}] = 0; }}");
        let body = format!("for (int j = 0; j < n; j++) {{ {} }}", (0..locks).map(lock).collect::<String>());
        code("", &body, Tier::Full).bytes.len()
    };
    assert!(size(24) < 4 * size(8));
}

#[test]
fn private_memory_is_what_is_alive_at_once() {
    const ARRAY_BYTES: u64 = 4 << 10;
    let before = "int f(int x) { int a[1024]; for (int j = 0; j < 1024; j++) a[j] = x * j; return a[x & 1023]; }";
    let short = "i = f(i);".repeat(20);
    let long = format!("i = f(i); {}", "i = i * q[i & 7] + (i >> 3);".repeat(200)).repeat(20);
    for calls in [short, long] {
        let needs = cpu_needs(code(before, &format!("{calls} barrier(0); p[get_global_id(0)] = i;"), Tier::Quick));
        assert!((ARRAY_BYTES..2 * ARRAY_BYTES).contains(&needs.private_bytes_per_item), "{needs:?}");
    }
    let needs = cpu_needs(code("", "int a[1 << 20]; a[n] = 1; barrier(0); p[i] = a[i];", Tier::Quick));
    assert!(needs.private_bytes + needs.private_bytes_per_item * u64::from(needs.item_multiple) < 5 << 20);
}
