#pragma once

#define CLOCHE_VERSION "0.1.0"
