/* Usage: calendar YEAR MONTH DAY OFFSET
 * Prints the date OFFSET days later, with its weekday, its week of the year and the days until Easter. */
#include <stdio.h>
#include <stdlib.h>

struct date {
    int year;
    int month;
    int day;
};

static int is_leap(int year)
{
    return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

static int month_length(int year, int month)
{
    switch (month) {
    case 2:
        return 28 + is_leap(year);
    case 4:
    case 6:
    case 9:
    case 11:
        return 30;
    default:
        return 31;
    }
}

static int is_valid(struct date date)
{
    if (date.year < 1583 || date.month < 1 || date.month > 12)
        return 0;
    return date.day >= 1 && date.day <= month_length(date.year, date.month);
}

static int day_of_year(struct date date)
{
    int days = date.day;
    for (int month = 1; month < date.month; month++)
        days += month_length(date.year, month);
    return days;
}

/* Monday is 0. */
static int weekday(struct date date)
{
    int years = date.year - 1;
    int days = years * 365 + years / 4 - years / 100 + years / 400;
    return (days + day_of_year(date) - 1) % 7;
}

/* Weeks start on Monday, and the first holds New Year's Day. */
static int week(struct date date)
{
    struct date first = {date.year, 1, 1};
    return (day_of_year(date) + weekday(first) + 6) / 7;
}

static struct date later(struct date date, int days)
{
    date.day += days;
    while (date.day > month_length(date.year, date.month)) {
        date.day -= month_length(date.year, date.month);
        if (++date.month > 12) {
            date.month = 1;
            date.year++;
        }
    }
    return date;
}

/* The Sunday after the first full moon of spring. */
static struct date easter(int year)
{
    struct date moon = {year, 3, 21};
    int cycle = year % 19;
    int century = year / 100;
    int delay = (century - century / 4 - (8 * century + 13) / 25 + 19 * cycle + 15) % 30;
    if (delay == 29 || (delay == 28 && cycle > 10))
        delay--;
    moon = later(moon, delay);
    return later(moon, 7 - (weekday(moon) + 1) % 7);
}

int main(int argc, char **argv)
{
    struct date date;
    if (argc != 5)
        return 2;
    date.year = atoi(argv[1]);
    date.month = atoi(argv[2]);
    date.day = atoi(argv[3]);
    if (!is_valid(date)) {
        puts("no such date");
        return 1;
    }
    date = later(date, atoi(argv[4]));
    printf("%d-%02d-%02d weekday %d week %d ", date.year, date.month, date.day, weekday(date), week(date));
    printf("easter in %d\n", day_of_year(easter(date.year)) - day_of_year(date));
    return 0;
}
