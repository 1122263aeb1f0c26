// The Arduino port. The IDE compiles the C files beside this one and leaves the subfolders alone.
// To test your own controller, replace pid.c and put its numbers of signals in settings.h.
#include "protocol.h"

static xiloop_link hostLink;

void setup() {
    Serial.begin(115200);
    xiloop_link_start(&hostLink, XILOOP_IDENTITY("arduino"));
}

void loop() {
    const int received = Serial.read();
    if (received < 0) { return; }
    const char *reply = xiloop_link_feed(&hostLink, static_cast<uint8_t>(received));
    if (reply != nullptr) { Serial.print(reply); }
}
