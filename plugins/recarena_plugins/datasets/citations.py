"""BibTeX entries for the papers that the datasets come from."""

AMAZON = """\
@inproceedings{mcauley2015image,
  author = {McAuley, Julian and Targett, Christopher and Shi, Qinfeng and van den Hengel, Anton},
  title = {Image-Based Recommendations on Styles and Substitutes},
  booktitle = {SIGIR},
  pages = {43--52},
  year = {2015}
}
"""

AMAZON_2023 = """\
@article{hou2024bridging,
  author = {Hou, Yupeng and Li, Jiacheng and He, Zhankui and Yan, An and Chen, Xiusi and
            McAuley, Julian},
  title = {Bridging Language and Items for Retrieval and Recommendation},
  journal = {arXiv preprint arXiv:2403.03952},
  year = {2024}
}
"""

FOURSQUARE = """\
@article{yang2015modeling,
  author = {Yang, Dingqi and Zhang, Daqing and Zheng, Vincent W. and Yu, Zhiyong},
  title = {Modeling User Activity Preference by Leveraging User Spatial Temporal
           Characteristics in {LBSNs}},
  journal = {IEEE Transactions on Systems, Man, and Cybernetics: Systems},
  volume = {45},
  number = {1},
  pages = {129--142},
  year = {2015}
}
"""

GCE_GNN = """\
@inproceedings{wang2020global,
  author = {Wang, Ziyang and Wei, Wei and Cong, Gao and Li, Xiao-Li and Mao, Xian-Ling and
            Qiu, Minghui},
  title = {Global Context Enhanced Graph Neural Networks for Session-based Recommendation},
  booktitle = {SIGIR},
  pages = {169--178},
  year = {2020}
}
"""

GOWALLA = """\
@inproceedings{cho2011friendship,
  author = {Cho, Eunjoon and Myers, Seth A. and Leskovec, Jure},
  title = {Friendship and Mobility: User Movement in Location-Based Social Networks},
  booktitle = {KDD},
  pages = {1082--1090},
  year = {2011}
}
"""

LIGHTGCN = """\
@inproceedings{he2020lightgcn,
  author = {He, Xiangnan and Deng, Kuan and Wang, Xiang and Li, Yan and Zhang, Yongdong and
            Wang, Meng},
  title = {{LightGCN}: Simplifying and Powering Graph Convolution Network for Recommendation},
  booktitle = {SIGIR},
  pages = {639--648},
  year = {2020}
}
"""

MOVIELENS = """\
@article{harper2015movielens,
  author = {Harper, F. Maxwell and Konstan, Joseph A.},
  title = {The {MovieLens} Datasets: History and Context},
  journal = {ACM Transactions on Interactive Intelligent Systems},
  volume = {5},
  number = {4},
  year = {2015},
  doi = {10.1145/2827872}
}
"""

MOVIETWEETINGS = """\
@inproceedings{dooms2013movietweetings,
  author = {Dooms, Simon and De Pessemier, Toon and Martens, Luc},
  title = {{MovieTweetings}: a Movie Rating Dataset Collected From {Twitter}},
  booktitle = {Workshop on Crowdsourcing and Human Computation for Recommender Systems,
               CrowdRec at RecSys},
  year = {2013}
}
"""

NEXT_BASKET = """\
@article{li2023next,
  author = {Li, Ming and Jullien, Sami and Ariannezhad, Mozhdeh and de Rijke, Maarten},
  title = {A Next Basket Recommendation Reality Check},
  journal = {ACM Transactions on Information Systems},
  volume = {41},
  number = {4},
  year = {2023},
  doi = {10.1145/3587153}
}
"""

S3REC = """\
@inproceedings{zhou2020s3rec,
  author = {Zhou, Kun and Wang, Hui and Zhao, Wayne Xin and Zhu, Yutao and Wang, Sirui and
            Zhang, Fuzheng and Wang, Zhongyuan and Wen, Ji-Rong},
  title = {{S3-Rec}: Self-Supervised Learning for Sequential Recommendation with Mutual
           Information Maximization},
  booktitle = {CIKM},
  year = {2020}
}
"""

TV_REC = """\
@inproceedings{shin2025tvrec,
  author = {Shin, Yehjin and Choi, Jeongwhan and Kim, Seojin and Park, Noseong},
  title = {{TV-Rec}: Time-Variant Convolutional Filter for Sequential Recommendation},
  booktitle = {NeurIPS},
  year = {2025}
}
"""
