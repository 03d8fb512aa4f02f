__global__ void first_key_byte(const unsigned char *keys, unsigned char *out, int key_length) {
    unsigned char box[256];
    for (int i = 0; i < 256; ++i) box[i] = i;
    unsigned char j = 0;
    for (int i = 0; i < 256; ++i) {
        j += box[i] + keys[threadIdx.x * key_length + i % key_length];
        unsigned char saved = box[i];
        box[i] = box[j];
        box[j] = saved;
    }
    out[threadIdx.x] = box[box[1]];
}
