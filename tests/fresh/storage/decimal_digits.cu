__global__ void print_numbers(const unsigned *numbers, char *text) {
    char digits[10];
    int length = 0;
    unsigned rest = numbers[threadIdx.x];
    do {
        digits[length++] = '0' + rest % 10;
        rest /= 10;
    } while (rest != 0);
    for (int i = 0; i < length; ++i) text[threadIdx.x * 10 + i] = digits[length - 1 - i];
}
