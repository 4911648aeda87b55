select * from main.trips
