// Steps the Verilated datapath a frame at a time. rtl.py puts the constants in front of this text.
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "Vdatapath.h"

struct Engine {
    VerilatedContext context;
    Vdatapath top{&context};
    std::string sent;
    std::vector<long> sent_by;  // the cycle at which each byte has left the link
    long now = 0, link_free = 0;
    long byte_cycles = 0, line_cycles = MIN_LINE_CYCLES, frame_cycles = 0;  // 0: as fast, or as long, as it takes

    void tick() {
        top.reports_ready = ++now >= link_free;
        if (top.reports_valid && top.reports_ready) {
            sent.push_back(top.reports_payload);
            sent_by.push_back(link_free = now + byte_cycles);
        }
        top.clk = 0;
        top.eval();
        top.clk = 1;
        top.eval();
    }

    // Returns the cycles until the datapath was ready for a frame, or -1 if it hung.
    long settle() {
        long busy = 0;
        for (long cycle = 0, quiet = 0; quiet < QUIET_CYCLES; cycle++) {
            if (cycle > HANG_CYCLES) return -1;
            tick();
            busy += !top.ready;
            quiet = top.idle ? quiet + 1 : 0;
        }
        return busy;
    }
};

extern "C" {

Engine* engine_open() {
    auto engine = new Engine;
    engine->settle();
    return engine;
}

void engine_close(Engine* engine) { delete engine; }

void engine_pace(Engine* engine, long byte_cycles, long line_cycles, long frame_cycles) {
    engine->byte_cycles = byte_cycles;
    engine->line_cycles = line_cycles;
    engine->frame_cycles = frame_cycles;
}

long engine_send(Engine* engine, const uint8_t* bytes, long count) {
    for (long n = 0; n < count; n++) {
        engine->top.commands_payload = bytes[n];
        for (int cycle = 0; cycle < BYTE_CYCLES; cycle++) {
            engine->top.commands_valid = cycle == 0;
            engine->tick();
        }
    }
    return engine->settle();
}

long engine_expose(Engine* engine, const uint8_t* beats, long count, long per_line, uint32_t timestamp) {
    engine->sent.clear();
    engine->sent_by.clear();
    engine->link_free -= engine->now;
    engine->now = 0;
    engine->top.timestamp = timestamp;
    for (long n = 0; n < count; n++) {
        engine->top.pixels_valid = 1;
        std::memcpy(&engine->top.pixels_payload, beats + n * BEAT_BYTES, BEAT_BYTES);
        engine->tick();
        engine->top.pixels_valid = 0;
        for (long gap = per_line; gap < engine->line_cycles && (n + 1) % per_line == 0; gap++) engine->tick();
    }
    long busy = 0;
    for (; engine->now < engine->frame_cycles; engine->tick()) busy += !engine->top.ready;
    return engine->frame_cycles ? busy : engine->settle();
}

const long* engine_sent_by(Engine* engine) { return engine->sent_by.data(); }

const char* engine_sent(Engine* engine, long* count) {
    *count = engine->sent.size();
    return engine->sent.data();
}
}
