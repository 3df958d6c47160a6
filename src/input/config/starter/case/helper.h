#pragma once

int entry(int value);
