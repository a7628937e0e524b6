#include "schedule.hpp"

#include <gtest/gtest.h>

namespace
{

TEST(Room, RefusesAClash)
{
    schedule::Room room;
    EXPECT_TRUE(room.book("choir", {600, 660}));
    EXPECT_FALSE(room.book("chess club", {630, 690}));
}

TEST(Room, KnowsItsGuest)
{
    schedule::Room room;
    room.book("choir", {600, 660});
    EXPECT_EQ(room.guest_at(615), "choir");
    EXPECT_EQ(room.guest_at(700), std::nullopt);
}

TEST(Room, ClosesAfterItsLastGuest)
{
    schedule::Room room;
    room.book("choir", {600, 660});
    room.book("chess club", {480, 540});
    EXPECT_EQ(room.closing_time(), 660);
}

} // namespace
