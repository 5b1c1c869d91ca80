#define EACH(i, n) for (unsigned long long i = threadIdx.x; i < n; i += blockDim.x)

extern "C" __device__ unsigned twice(unsigned value);

@(kernel evaluate) {
    EACH(i, values_len) {
        @(type T) sum = 0;
        @(for coefficient in COEFFICIENTS) { sum = sum * values[i] + @(coefficient); }
        values[i] = sum * scale;
    }
    if (threadIdx.x == 0) {
        long long* out = (long long*)(pins + pin_offset(extremes));
        out[0] = @(i64::MIN);
        out[1] = twice('}') -@(-1) + (@(f32::NEG_INFINITY) < @(f64::MIN));
    }
}
