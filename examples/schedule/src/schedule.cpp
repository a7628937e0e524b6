#include "schedule.hpp"

#include <algorithm>
#include <stdexcept>

namespace schedule
{

bool Room::book(const std::string &guest, Minutes when)
{
    if (when.end <= when.start)
        throw std::invalid_argument("the booking has no length");
    const auto clashes = [&when](const Booking &booking) { return booking.when.overlaps(when); };
    if (std::any_of(bookings_.begin(), bookings_.end(), clashes))
        return false;
    bookings_.push_back({guest, when});
    return true;
}

std::optional<std::string> Room::guest_at(int minute) const
{
    for (const auto &[guest, when] : bookings_)
        if (when.holds(minute))
            return guest;
    return std::nullopt;
}

int Room::closing_time() const
{
    int latest = 0;
    for (const Booking &booking : bookings_)
        latest = std::max(latest, booking.when.end);
    return latest;
}

} // namespace schedule
