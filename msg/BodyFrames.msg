# The TF frames of the people in one image. Frame names are reused after max_body_frames people.

# The image's header.
std_msgs/Header header

# UpperBodyPose.id.
uint32[] person_ids

# For each person, the end of their frame names: "1" stands for body_1, head_1, l_hand_1 and so on.
string[] suffixes
