// `__int128` and `unsigned __int128`, which `sema` maps to these classes.

#undef __int128_t
#undef __uint128_t

// each $N=$H: __uint128_t=unsigned long long, __int128_t=long long
struct alignas(16) $N {
    unsigned long long __low;
    $H __high;
    $N() = default;
    constexpr $N(unsigned long long low, $H high) : __low(low), __high(high) {}
    template <class T> constexpr $N(T value) : __low(0), __high(0) {
        if constexpr (sizeof(T) == 16) __low = value.__low, __high = value.__high;
        else __low = value, __high = value < 0 ? -1 : 0;
    }
    template <class T> constexpr operator T() const {
        if constexpr (std::is_same_v<T, bool>) return (__low | __high) != 0;
        else if constexpr (std::is_floating_point_v<T>) return (T)__high * (T)18446744073709551616.0 + (T)__low;
        else return (T)__low;
    }
    constexpr $N operator~() const { return $N(~__low, ~__high); }
    constexpr $N operator-() const { return ~*this + 1; }
    constexpr $N operator<<(int n) const { return n < 64 ? $N(__low << n, __high << n | __low >> (64 - n)) : $N(0, __low << (n - 64)); }
    constexpr $N operator>>(int n) const { return n < 64 ? $N(__low >> n | __high << (64 - n), __high >> n) : $N(__high >> (n - 64), __high >> 63 >> 1); }
    friend constexpr $N operator+($N a, $N b) { return $N(a.__low + b.__low, a.__high + b.__high + (a.__low + b.__low < a.__low)); }
    friend constexpr $N operator-($N a, $N b) { return $N(a.__low - b.__low, a.__high - b.__high - (a.__low < b.__low)); }
    friend constexpr $N operator*($N a, $N b) {
        return $N(a.__low * b.__low, __cudalint_mulhi(a.__low, b.__low) + a.__low * b.__high + a.__high * b.__low);
    }
    friend $N operator/($N a, $N b) {
        unsigned long long low = __cudalint_computation(a.__low, a.__low, a.__high, b.__low, b.__high);
        return $N(low, __cudalint_computation(a.__high, low));
    }
    friend $N operator%($N a, $N b) { return a - a / b * b; }
    friend constexpr $N operator&($N a, $N b) { return $N(a.__low & b.__low, a.__high & b.__high); }
    friend constexpr $N operator|($N a, $N b) { return $N(a.__low | b.__low, a.__high | b.__high); }
    friend constexpr $N operator^($N a, $N b) { return $N(a.__low ^ b.__low, a.__high ^ b.__high); }
    friend constexpr bool operator==($N a, $N b) { return a.__low == b.__low && a.__high == b.__high; }
    friend constexpr bool operator!=($N a, $N b) { return !(a == b); }
    friend constexpr bool operator<($N a, $N b) { return a.__high == b.__high ? a.__low < b.__low : a.__high < b.__high; }
    friend constexpr bool operator>($N a, $N b) { return b < a; }
    friend constexpr bool operator<=($N a, $N b) { return !(b < a); }
    friend constexpr bool operator>=($N a, $N b) { return !(a < b); }
    constexpr $N& operator+=($N b) { return *this = *this + b; }
    constexpr $N& operator-=($N b) { return *this = *this - b; }
    constexpr $N& operator*=($N b) { return *this = *this * b; }
    $N& operator/=($N b) { return *this = *this / b; }
    $N& operator%=($N b) { return *this = *this % b; }
    constexpr $N& operator&=($N b) { return *this = *this & b; }
    constexpr $N& operator|=($N b) { return *this = *this | b; }
    constexpr $N& operator^=($N b) { return *this = *this ^ b; }
    constexpr $N& operator<<=(int n) { return *this = *this << n; }
    constexpr $N& operator>>=(int n) { return *this = *this >> n; }
};
