# The frame is the cell's.
std_msgs/Header header

CellPerson[] people
