// Runs a board's top against real time: its clock, a sensor's pixel clock and waveform, and a serial line.
// Each pin is a bit of `drive` and of `level`. `State` in chip.py mirrors the structure here.
#include <cstdint>
#include <deque>
#include <string>

#include "Vharness.h"

struct State {
    double now, reference_hz, bit_s, pixel_s;
    uint64_t drive, level, watched, rx, tx, pclk, counted, sampled;
    uint64_t edges;           // of the `counted` pin, rising
    const uint16_t* samples;  // one for each pixel clock, put out as it falls
    const uint64_t* wiring;   // the pins that each value of a sample drives high
    int64_t samples_left;
};

struct Chip {
    State state{};
    VerilatedContext context;
    Vharness top{&context};
    double clock_at = 0, pixel_at = 0, rx_at = 0, tx_at = 0;
    bool pixel_high = false;
    std::deque<bool> rx_bits;
    int tx_bit = -1, tx_byte = 0;
    std::string sent;

    void step_serial() {
        if (state.now >= rx_at && !rx_bits.empty()) {
            state.drive = rx_bits.front() ? state.drive | state.rx : state.drive & ~state.rx;
            rx_bits.pop_front();
            rx_at = (state.now - rx_at < state.bit_s ? rx_at : state.now) + state.bit_s;
        }
        bool line = top.level & state.tx;
        if (tx_bit < 0 && !line && state.now > 20 * state.bit_s) {
            tx_bit = tx_byte = 0;
            tx_at = state.now + 1.5 * state.bit_s;
        } else if (tx_bit >= 0 && state.now >= tx_at) {
            tx_at += state.bit_s;
            if (tx_bit < 8) {
                tx_byte |= line << tx_bit++;
            } else {
                if (line) sent.push_back(tx_byte);
                tx_bit = -1;
            }
        }
    }

    void step_pixel() {
        pixel_high = !pixel_high;
        state.drive = pixel_high ? state.drive | state.pclk : state.drive & ~state.pclk;
        if (!pixel_high) {
            state.drive = state.drive & ~state.sampled | state.wiring[*state.samples++];
            state.samples_left--;
        }
        pixel_at += state.pixel_s / 2;
    }
};

extern "C" {

Chip* chip_open() { return new Chip; }

void chip_close(Chip* chip) { delete chip; }

void chip_send(Chip* chip, const uint8_t* bytes, long count) {
    for (long n = 0; n < count; n++)
        for (int bit = 0; bit < 10; bit++) chip->rx_bits.push_back((bytes[n] << 1 | 0x200) >> bit & 1);
}

// Until that time, the waveform's end, or a change of a watched pin. Returns the bytes that the chip sent.
const char* chip_run(Chip* chip, double until, long* count) {
    State& state = chip->state;
    Vharness& top = chip->top;
    chip->sent.clear();
    top.drive = state.drive;
    top.eval();
    const double half_period = top.divisor / (2 * state.reference_hz * top.multiplier);
    const bool playing = state.samples_left > 0;
    if (chip->pixel_at < state.now) chip->pixel_at = state.now;
    while (state.now < until && !((top.level ^ state.level) & state.watched) && playing == state.samples_left > 0) {
        if (playing && chip->pixel_at < chip->clock_at) {
            state.now = chip->pixel_at;
            chip->step_pixel();
        } else {
            state.now = chip->clock_at;
            chip->clock_at += half_period;
            chip->step_serial();
            top.clock = !top.clock;
        }
        const uint64_t before = top.level;
        top.drive = state.drive;
        top.eval();
        state.edges += (top.level & ~before & state.counted) != 0;
    }
    state.level = top.level;
    *count = chip->sent.size();
    return chip->sent.data();
}
}
