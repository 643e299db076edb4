// Copy a strided array of SOURCE into some columns of a dense table of TARGET. Its first axis counts rows.
typedef long long i64;
struct Job {
  i64 source, count, columns, first_column, table_columns, shape[AXES], strides[AXES];
};

extern "C" __global__ void gather(Job job, TARGET *table) {
  const i64 item = (i64)blockIdx.x * blockDim.x + threadIdx.x;
  if (item >= job.count) return;
  i64 rest = item, offset = 0;
#pragma unroll
  for (int axis = AXES - 1; axis > 0; axis--) {
    offset += rest % job.shape[axis] * job.strides[axis];
    rest /= job.shape[axis];
  }
  const SOURCE value = ((const SOURCE *)job.source)[offset + rest * job.strides[0]];
  table[rest * job.table_columns + job.first_column + item - rest * job.columns] = (TARGET)value;
}
