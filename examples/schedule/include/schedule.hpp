#pragma once

#include <optional>
#include <string>
#include <vector>

namespace schedule
{

/// It holds its start, and not its end.
template <typename Time> struct Interval {
    Time start;
    Time end;

    [[nodiscard]] bool holds(Time moment) const
    {
        return start <= moment && moment < end;
    }

    [[nodiscard]] bool overlaps(const Interval &other) const
    {
        return start < other.end && other.start < end;
    }
};

/// From midnight.
using Minutes = Interval<int>;

class Room
{
  public:
    /// Returns whether the room was free. It throws if the booking has no length.
    bool book(const std::string &guest, Minutes when);
    [[nodiscard]] std::optional<std::string> guest_at(int minute) const;
    /// When the last guest leaves.
    [[nodiscard]] int closing_time() const;

  private:
    struct Booking {
        std::string guest;
        Minutes when;
    };

    std::vector<Booking> bookings_;
};

} // namespace schedule
